// Runs in the frontend for make_workflows.py: lays out the open graph, and returns it as a workflow.
(layout) => {
  const [GAP, PADDING, TITLE, GROUP_TITLE, WIDTH] = [30, 20, 30, 40, 300];
  const COLORS = ["#3f789e", "#a1309b", "#8A8", "#b58b2a", "#88A"];
  const graph = app.graph;

  const note = LiteGraph.createNode("MarkdownNote");
  graph.add(note);
  note.title = "Read me";
  note.widgets[0].value = layout.note.join("\n");
  note.pos = [0, TITLE];
  const noteLines = layout.note.reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / 52)), 0);
  note.setSize([340, 70 + 18 * noteLines]);

  let left = note.size[0] + GAP;
  layout.groups.forEach(({ title, columns }, index) => {
    let [x, bottom] = [left + PADDING, 0];
    for (const column of columns) {
      const nodes = column.map((id) => graph.getNodeById(Number(id)));
      const sizes = nodes.map((node) => {
        const [width, height] = node.computeSize();
        const wanted = layout.sizes?.[node.id] ?? [WIDTH, 0];
        return [Math.max(width, wanted[0]), Math.max(height, wanted[1])];
      });
      const width = Math.ceil(Math.max(...sizes.map((size) => size[0])) / 10) * 10;
      let y = GROUP_TITLE + PADDING + TITLE;
      nodes.forEach((node, row) => {
        node.pos = [x, y];
        node.setSize([width, Math.ceil(sizes[row][1] / 10) * 10]);
        bottom = Math.max(bottom, y + node.size[1]);
        y += node.size[1] + GAP + TITLE;
      });
      x += width + GAP;
    }
    const group = new LiteGraph.LGraphGroup(title);
    graph.add(group);
    group.color = COLORS[index % COLORS.length];
    group.pos = [left, 0];
    group.size = [x - GAP + PADDING - left, bottom + PADDING];
    left += group.size[0] + GAP;
  });

  // A template must give the same result twice, and keep its cache between runs.
  for (const widget of graph.nodes.flatMap((node) => node.widgets ?? []))
    if (widget.name === "control_after_generate") widget.value = "fixed";

  const workflow = JSON.parse(JSON.stringify(graph.serialize()));
  workflow.extra = { ds: { scale: Math.min(1, Number((1400 / left).toFixed(2))), offset: [140, 200] } };
  return workflow;
}
