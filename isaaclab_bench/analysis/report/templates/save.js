for (const [index, figure] of document.querySelectorAll("figure").entries()) {
  const button = figure.querySelector("button");
  button.hidden = false;
  button.addEventListener("click", () => {
    const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    link.download = `${figure.closest("section").id}-${index + 1}.svg`;
    link.click();
  });
}
