# A whole copy of the model on each GPU. Also for ingest, build and cache.
# For several machines add --num_machines, --machine_rank and --main_process_ip to `accelerate launch`.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 4
rdzv_backend: static
same_network: true
# The training config sets the precision.
mixed_precision: "no"
