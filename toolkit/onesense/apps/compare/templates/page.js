(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const typedPrompt = () => document.querySelector("#prompt textarea")?.value;
  const card = () => document.querySelector("#questions [data-prompt]");
  const holds = (text, span) => text.toLowerCase().includes(span.toLowerCase());
  // On a slow link the questions shown are those of an earlier prompt, and most still stand.
  const questionsFor = (prompt) =>
    all("#questions .question").filter(({ dataset }) => card().dataset.prompt === prompt || holds(prompt, dataset.span));
  // Typing a choice's label, such as "no", is choosing it.
  const answerTo = (question) => {
    const typed = question.querySelector("[type=text]").value.trim();
    const chosen = all("[type=radio]", question).find(
      (choice) => choice.checked || choice.labels[0].textContent.toLowerCase() === typed.toLowerCase(),
    );
    return chosen ? chosen.value : typed;
  };

  // By question. Gradio reuses and rebuilds inputs as the prompt changes, so they only show these.
  const given = new Map();
  function record(question, text, place) {
    const { key, about, group, span } = question.dataset;
    const affirms = (said) => said && !/^not?\b/i.test(said);
    for (const [rival, other] of affirms(text) ? given : []) {
      if (other.about === about && other.group === group && affirms(other.text)) given.delete(rival);
    }
    given.set(key, { about, group, span, text, place });
  }
  function show(question) {
    const { text = "", place = -1 } = given.get(question.dataset.key) ?? {};
    const choices = all("[type=radio]", question), ownWords = question.querySelector("[type=text]");
    const reworded = question.dataset.about.startsWith("lexical") ? undefined : choices[place];
    const chosen = place < 0 ? undefined : choices.find(({ value }) => value === text) ?? reworded;
    for (const choice of choices) choice.checked = choice === chosen;
    if (ownWords.value !== (place < 0 ? text : "")) ownWords.value = place < 0 ? text : "";
  }

  // The values of a link, in the order in which the page passes them.
  const LINKED = ["prompt", "seed", "style", "join", "russian", "steered", "check"];
  const CHOICES = { style: ["setups", "questions"], join: ["replace", "concatenate", "paraphrase", "rewrite"] };
  const opened = new URLSearchParams(`${location.search}&${location.hash.slice(1)}`);
  // Servers refuse a long address, which every later request would carry. They never see a fragment.
  const LONGEST_QUERY = 2000;
  addEventListener("hashchange", () => location.reload());
  let linkedAnswers = opened.getAll("answer");
  window.onesense = {
    presses: 0,
    showResults: () => document.getElementById("results").scrollIntoView({ behavior: "smooth", block: "nearest" }),
    answers: (prompt) =>
      questionsFor(prompt)
        .map((question) => ({ text: answerTo(question), about: question.dataset.about }))
        .filter(({ text }) => text),
    restore: (values) =>
      values.map((value, index) => {
        const name = LINKED[index], linked = opened.get(name);
        if (linked === null || CHOICES[name]?.includes(linked) === false) return value;
        if (name === "seed") return Number(linked) || 0;
        return typeof value === "boolean" ? linked === "true" : linked;
      }),
    link(values) {
      const address = new URL(location);
      LINKED.forEach((name, index) => address.searchParams.set(name, values[index] ?? ""));
      address.searchParams.delete("answer");
      for (const question of questionsFor(values[0])) address.searchParams.append("answer", answerTo(question));
      address.hash = address.search.length > LONGEST_QUERY ? address.search.slice(1) : "";
      if (address.hash) address.search = "";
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
    if (question) record(question, target.value, all("[type=radio]", question).indexOf(target));
    refresh();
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

  function refresh() {
    const isLinked = linkedAnswers.length && card()?.dataset.prompt === opened.get("prompt");
    all("#questions .question").forEach((question, index) => {
      const answer = isLinked && linkedAnswers[index];
      if (!answer) return;
      record(question, answer, all("[type=radio]", question).findIndex(({ value }) => value === answer));
      question.closest("details")?.setAttribute("open", "");
    });
    if (isLinked) linkedAnswers = [];
    const read = card()?.querySelector(".reading")?.textContent;
    for (const [key, { span }] of given) if (read && !holds(read, span)) given.delete(key);
    all("#questions .question").forEach(show);
    const previews = document.querySelector("#previews [data-prompt]");
    if (previews) previews.hidden = previews.dataset.prompt !== typedPrompt();
    for (const picture of all("#previews button")) picture.ariaPressed = Boolean(choiceFor(picture)?.checked);
  }
  const watched = { subtree: true, childList: true, attributeFilter: ["value", "data-key", "data-prompt"] };
  new MutationObserver(refresh).observe(document.documentElement, watched);
})();
