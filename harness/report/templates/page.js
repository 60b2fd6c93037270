
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => {
    // Unlike navigator.clipboard, this works on a page that is served without HTTPS.
    getSelection().selectAllChildren(button.nextElementSibling);
    button.classList.toggle("copied", document.execCommand("copy"));
  });
  button.addEventListener("blur", () => button.classList.remove("copied"));
}

// On paper nothing can be unfolded.
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});
