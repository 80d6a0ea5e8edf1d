// Outside a field, JupyterLab takes a letter for a command on the cell: `r`, `m` or `x` would remove the widget.
export default {
  render({ el }) {
    const ended = new AbortController(), options = { signal: ended.signal, capture: true };
    const entered = new WeakSet();
    let timer, isInUse = false;  // from a click in the widget to one elsewhere, or to Escape

    // A form's fields arrive one by one, so the first is known only once they have stopped.
    const forms = new MutationObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(enterNewForm, 50);
    });
    function enterNewForm() {
      for (const form of el.closest(".kgwork")?.querySelectorAll(".form") ?? []) {
        const field = [...form.querySelectorAll("input[type=text], textarea")].find(own => own.offsetParent);
        if (!field || entered.has(form)) continue;
        entered.add(form);
        if (form.contains(document.activeElement)) continue;
        field.focus();
        if (field.matches("input")) field.select();
      }
    }

    addEventListener("pointerdown", event => {
      const frame = el.closest(".kgwork");
      isInUse = Boolean(frame?.contains(event.target));
      if (frame) forms.observe(frame, { childList: true, subtree: true });
    }, options);
    addEventListener("keydown", event => {
      const frame = el.closest(".kgwork");
      if (!frame) return;
      const isOurs = !(event.ctrlKey || event.metaKey || event.altKey || event.key === "Escape");
      isInUse = (isInUse || frame.contains(event.target)) && event.key !== "Escape";
      frame.toggleAttribute("data-lm-suppress-shortcuts", isOurs);
      forms.observe(frame, { childList: true, subtree: true });
      // The notebook has the focus after a click on text or on a tab, and once a pressed button has gone.
      const isAstray = event.target.contains(frame) || event.target.matches(".jp-Cell");
      if (isInUse && isOurs && isAstray) event.stopPropagation();
    }, options);
    return () => { ended.abort(); forms.disconnect(); };
  },
};
