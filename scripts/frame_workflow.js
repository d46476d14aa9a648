// Runs in the frontend for make_workflows.py: fits the graph on screen, and returns the box that it fills.
() => {
  // Clear of the sidebar, the job list and the zoom buttons.
  const [LEFT, TOP, MARGIN] = [70, 200, 16];
  const boxes = [...app.graph.nodes, ...app.graph.groups].map((item) => [...item.pos, ...item.size]);
  const width = Math.max(...boxes.map(([x, , w]) => x + w)) + 2 * MARGIN;
  const height = Math.max(...boxes.map(([, y, , h]) => y + h)) + 2 * MARGIN;
  const scale = Math.min(1, (innerWidth - LEFT) / width, (innerHeight - TOP - 70) / height);
  const canvas = app.canvas.canvas.getBoundingClientRect();
  app.canvas.ds.scale = scale;
  app.canvas.ds.offset = [(LEFT - canvas.left) / scale + MARGIN, (TOP - canvas.top) / scale + MARGIN];

  // Models that the user is to supply are missing here, which is no fault of the workflow.
  for (const node of app.graph.nodes) node.has_errors = false;
  for (const notice of document.querySelectorAll("[data-testid=error-overlay]")) notice.style.display = "none";
  app.canvas.draw(true, true);
  return { x: LEFT, y: TOP, width: width * scale, height: height * scale };
}
