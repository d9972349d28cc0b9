(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const typedPrompt = () => document.querySelector("#prompt textarea")?.value;
  const questionsFor = (prompt) => {
    const card = document.querySelector("#questions [data-prompt]");
    return card?.dataset.prompt === prompt ? all(".question", card) : [];
  };
  // Typing a choice's label, such as "no", is choosing it.
  const answerTo = (question) => {
    const typed = question.querySelector("[type=text]").value.trim();
    const chosen = all("[type=radio]", question).find(
      (choice) => choice.checked || choice.labels[0].textContent.toLowerCase() === typed.toLowerCase(),
    );
    return chosen ? chosen.value : typed;
  };
  const clear = (inputs) => {
    for (const input of inputs) input.type === "radio" ? (input.checked = false) : (input.value = "");
  };

  // The values of a link, in the order in which the page passes them.
  const LINKED = ["prompt", "seed", "style", "join", "russian", "steered"];
  const CHOICES = { style: ["setups", "questions"], join: ["replace", "concatenate", "paraphrase", "rewrite"] };
  const opened = new URLSearchParams(location.search);
  let linkedAnswers = opened.getAll("answer");
  window.onesense = {
    presses: 0,
    // Answers that were given for an earlier prompt are not sent.
    answers: (prompt) =>
      questionsFor(prompt)
        .map((question) => ({ text: answerTo(question), about: question.dataset.about }))
        .filter(({ text }) => text),
    restore: (values) =>
      values.map((value, index) => {
        const name = LINKED[index], given = opened.get(name);
        if (given === null || CHOICES[name]?.includes(given) === false) return value;
        if (name === "seed") return Number(given) || 0;
        return typeof value === "boolean" ? given === "true" : given;
      }),
    link(values) {
      const address = new URL(location);
      LINKED.forEach((name, index) => address.searchParams.set(name, values[index] ?? ""));
      address.searchParams.delete("answer");
      for (const question of questionsFor(values[0])) address.searchParams.append("answer", answerTo(question));
      history.replaceState(null, "", address);
      return address.href;
    },
    async copyLink(values) {
      const address = this.link(values), button = document.getElementById("link");
      try {
        await navigator.clipboard.writeText(address);
        button.dataset.copied = "";
        setTimeout(() => delete button.dataset.copied, 2000);
      } catch {
        prompt("Copy this link", address); // Browsers keep the clipboard from plain HTTP and frames.
      }
    },
  };

  // A question has one answer: a choice, or the visitor's own words.
  document.addEventListener("input", ({ target }) => {
    const question = target.closest?.(".question");
    if (question) clear(all("input", question).filter((input) => input !== target));
    markPreviews();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && event.target.closest?.(".question")) {
      document.getElementById("start").click();
    }
  });
  const choiceFor = (picture) => all("#questions [type=radio]").find(({ value }) => value === picture.value);
  document.addEventListener("click", ({ target }) => {
    const picture = target.closest?.("#previews button");
    if (picture) choiceFor(picture)?.click();
  });
  function markPreviews() {
    const card = document.querySelector("#previews [data-prompt]");
    if (card) card.hidden = card.dataset.prompt !== typedPrompt();
    for (const picture of all("#previews button")) picture.ariaPressed = Boolean(choiceFor(picture)?.checked);
  }

  // Gradio reuses the inputs of the last questions, and an old tick must not answer a new one.
  let answered = "";
  new MutationObserver(() => {
    const asked = all("#questions [type=radio]").map((choice) => choice.getAttribute("value")).join("\n");
    if (asked !== answered) clear(all("#questions input"));
    answered = asked;
    const questions = linkedAnswers.length ? questionsFor(opened.get("prompt")) : [];
    questions.forEach((question, index) => {
      const answer = linkedAnswers[index];
      if (!answer) return;
      const choice = all("[type=radio]", question).find(({ value }) => value === answer);
      choice ? (choice.checked = true) : (question.querySelector("[type=text]").value = answer);
      question.closest("details")?.setAttribute("open", "");
    });
    if (questions.length) linkedAnswers = [];
    markPreviews();
  }).observe(document.documentElement, { subtree: true, childList: true, attributeFilter: ["value", "data-prompt"] });
})();
