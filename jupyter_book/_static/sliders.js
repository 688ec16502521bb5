// Shows the frames that course_kit.slider rendered in advance, in row-major order.
for (const figure of document.querySelectorAll(".course-slider")) {
  const frames = JSON.parse(figure.dataset.frames);
  const image = figure.querySelector("img");
  const inputs = [...figure.querySelectorAll("input")];

  const showFrame = (values) => {
    let frameIndex = 0;
    inputs.forEach((input, i) => {
      const readouts = JSON.parse(input.dataset.readouts);
      input.value = values[i];
      input.nextElementSibling.value = input.ariaValueText = readouts[values[i]];
      frameIndex = frameIndex * readouts.length + Number(values[i]);
    });
    image.src = frames[frameIndex];
  };
  const getValues = () => inputs.map((input) => input.value);
  figure.addEventListener("input", () => showFrame(getValues()));

  // The text describes the opening frame, so that is the one to print.
  let valuesBeforePrint = getValues();
  addEventListener("beforeprint", () => {
    valuesBeforePrint = getValues();
    showFrame(inputs.map((input) => input.defaultValue));
  });
  addEventListener("afterprint", () => showFrame(valuesBeforePrint));

  // Reserve the width of the longest readout, so that the track does not shift during a drag.
  const readouts = inputs.flatMap((input) => JSON.parse(input.dataset.readouts));
  const maxLength = Math.max(...readouts.map((text) => text.length));
  figure.style.setProperty("--readout-width", `${maxLength + 0.5}ch`);

  // Preload the frames when the figure nears the viewport. The references keep them in memory.
  const fetchFrames = (entries, observer) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    figure.frames = frames.map((src) => Object.assign(new Image(), { src }));
  };
  new IntersectionObserver(fetchFrames, { rootMargin: "100%" }).observe(figure);
}
