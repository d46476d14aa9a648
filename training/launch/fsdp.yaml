# The weights that learn, their gradients and the optimiser, sharded block by block over the GPUs.
# For several machines add --num_machines, --machine_rank and --main_process_ip to `accelerate launch`.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
num_machines: 1
num_processes: 4
rdzv_backend: static
same_network: true
# The training config sets the precision and gradient checkpointing.
mixed_precision: "no"
fsdp_config: {fsdp_version: 2}
