// Drawn on coming into view, so that a long report opens at once.
const inView = new IntersectionObserver(entries => {
  for (const {target, isIntersecting} of entries) {
    if (isIntersecting) draw(target);
  }
}, {rootMargin: "600px"});

const widths = new ResizeObserver(entries => {
  for (const {target} of entries) {
    const scroll = target.closest(".table").querySelector(".scroll");
    scroll.parentElement.classList.toggle("overflows", scroll.scrollWidth > scroll.clientWidth + 1);
  }
});

function draw(plot) {
  inView.unobserve(plot);
  const {data, layout} = JSON.parse(plot.querySelector("script").textContent);
  // A finger that is dragged over a plot means to scroll the page.
  if (navigator.maxTouchPoints) layout.dragmode = false;
  layout.uirevision = true;  // A zoom outlasts new data.
  Plotly.react(plot, data, layout, {responsive: true, displayModeBar: false, showTips: false});
}

function activate() {
  document.querySelectorAll(".plot").forEach(plot => plot.data || inView.observe(plot));
  document.querySelectorAll(".scroll, table").forEach(box => widths.observe(box));
}

function showPickedSeed(picker) {
  const video = picker.closest("figure").querySelector("video");
  if (video.getAttribute("src") !== picker.value) video.src = picker.value;
}

document.addEventListener("click", ({target}) => {
  if (target.matches(".all")) target.closest(".table").classList.add("whole");
  if (target.matches(".save button")) {
    const plot = target.closest("figure").querySelector(".plot");
    const {format} = target.dataset;
    Plotly.downloadImage(plot, {
      format, filename: plot.dataset.name, scale: format == "png" ? 3 : 1,
      width: plot.clientWidth, height: plot.layout.height,
    });
  }
});

document.addEventListener("change", ({target}) => {
  if (target.matches("select")) showPickedSeed(target);
});

activate();
