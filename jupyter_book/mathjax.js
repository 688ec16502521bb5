// MathJax cannot break a line. A formula wider than its container shrinks to
// MIN_ZOOM (empirical), and beyond that it scrolls.
function fitFormulas() {
  const MIN_ZOOM = 0.76;
  const formulas = [...document.querySelectorAll("article .math mjx-container")];
  for (const formula of formulas) {
    formula.parentElement.classList.remove("wide");
    formula.style.zoom = "";
  }
  const widthRatios = formulas.map((formula) => {
    const container = formula.hasAttribute("display") ? formula : formula.closest("p, li, dd, div");
    return (container.clientWidth - 2) / formula.firstElementChild.offsetWidth;
  });
  formulas.forEach((formula, i) => {
    if (!(widthRatios[i] > 0 && widthRatios[i] < 1)) return;
    formula.style.zoom = Math.max(widthRatios[i], MIN_ZOOM);
    formula.parentElement.classList.toggle("wide", widthRatios[i] < MIN_ZOOM);
  });
}

window.MathJax = {
  options: { processHtmlClass: "tex2jax_process|mathjax_process|math|output_area" },
  // Without these two, a mistyped formula is an error that the tests can find.
  tex: { packages: { "[-]": ["noundefined", "noerrors"] } },
  chtml: { matchFontHeight: false, scale: 1.04 },
  startup: {
    async pageReady() {
      await MathJax.startup.defaultPageReady();
      fitFormulas();
      // Not on a change of height, which a phone reports whenever it scrolls.
      let width = innerWidth;
      addEventListener("resize", () => {
        if (width !== innerWidth) fitFormulas();
        width = innerWidth;
      });
      document.documentElement.dataset.typeset = "done";
    },
  },
};
