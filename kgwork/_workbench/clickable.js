// The kernel has escaped the graph's text. A click names its link by a number, which is never used again.
export default {
  render({ model, el }) {
    const links = () => [...el.querySelectorAll("[data-link]")];
    const draw = () => {
      const focused = links().indexOf(document.activeElement);
      el.innerHTML = model.get("value");
      links()[focused]?.focus({ preventScroll: true });
    };
    const reveal = () => requestAnimationFrame(() => (el.querySelector("thead") ?? el).scrollIntoView({ block: "nearest" }));
    el.classList.add("clickable");
    el.addEventListener("click", event => {
      const link = event.target.closest("[data-link]");
      // By the second click of a double click, another link may lie under the pointer.
      if (link && (event.detail < 2 || link.matches("input, .sort"))) model.send(Number(link.dataset.link));
    });
    // JupyterLab would take Enter and Space for the notebook.
    el.dataset.lmSuppressShortcuts = "true";
    model.on("change:value", draw);
    model.on("msg:custom", reveal);
    draw();
  },
};
