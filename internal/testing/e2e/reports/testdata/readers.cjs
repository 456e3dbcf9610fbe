// Usage: node readers.cjs FOLDER CHROMIUM. Checks each Markdown and HTML report in the folder.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { test, before, after } = require("node:test");
const axe = require("axe-core");
const markdown = require("markdown-it")({ html: true, linkify: true });
const { chromium } = require("playwright-core");

const [folder, executablePath] = process.argv.slice(2);
const named = (extension) => fs.readdirSync(folder).filter((name) => name.endsWith(extension));
let browser, page, complaints;

before(async () => {
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));
});
after(() => browser.close());

async function open(name, media = {}) {
  complaints = [];
  await page.setViewportSize({ width: 1200, height: 800 });
  await page.emulateMedia({ media: "screen", colorScheme: "light", ...media });
  await page.goto(pathToFileURL(path.join(folder, name)).href);
}
const count = (selector) => page.locator(selector).count();
const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

for (const name of named(".md")) {
  test(`${name} keeps a server's text in code spans`, () => {
    const tokens = markdown.parse(fs.readFileSync(path.join(folder, name), "utf8"), {}).flatMap((token) => token.children ?? [token]);
    const ourTags = /<\/?(ins|del|b|details|summary)>/g;
    for (const { type, content } of tokens.filter((token) => token.type !== "code_inline")) {
      assert.doesNotMatch(content, /PWN|evil|pwned/);
      assert.doesNotMatch(type, /link|image|fence|code_block/);
      if (type.startsWith("html")) assert.doesNotMatch(content.replace(ourTags, ""), /</);
    }
    assert.equal(tokens.some((token) => token.content.includes("PWN")), name.startsWith("hostile"));
  });
}

for (const name of named(".html")) {
  test(`${name} loads nothing, runs only its own script and fits a phone`, async () => {
    await open(name);
    assert.deepEqual(complaints, []);
    assert.equal(await page.evaluate(() => window.pwned), undefined);
    assert.equal(await count("script"), 1);
    assert.equal(await count("[src], [onerror], [style], link, a[href*=evil]"), 0);
    assert.equal((await page.innerText("main")).includes("<img src=//evil.example"), name.startsWith("hostile"));
    const dangling = await page.evaluate(() => [...document.querySelectorAll('a[href^="#"]')].filter((link) => !document.querySelector(link.hash)).length);
    assert.equal(dangling, 0);
    await page.setViewportSize({ width: 390, height: 800 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  });
}

test("the policy stops markup even if it got in", async () => {
  const sound = fs.readFileSync(path.join(folder, "clean.html"), "utf8");
  fs.writeFileSync(path.join(folder, "breached.htm"), sound.replace("<main>", "<main><script>pwned=1</script><img src=x.png onerror=pwned=1>"));
  await open("breached.htm");
  assert.equal(await page.evaluate(() => window.pwned), undefined);
  assert.ok(complaints.filter((text) => text.includes("Content Security Policy")).length >= 2, complaints.join("\n"));
});

test("the filters work by keyboard, and print ignores them", async () => {
  await open("demo.html");
  const total = await count(".finding");
  for (let presses = 0; !(await count("input[type=search]:focus")); presses++) {
    assert.ok(presses < 40, "Tab never reaches the filter");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.type("CANARY get_status\n");
  assert.equal(await page.innerText("output"), `1 of ${total} shown`);
  assert.match(await page.innerText(".topic:visible"), /secret\/canary/);
  for (const key of ["Tab", "Tab", "Space"]) await page.keyboard.press(key);
  assert.equal(await count(".finding:visible"), 0);

  await page.emulateMedia({ media: "print" });
  assert.equal(await count(".finding:visible"), total);
  assert.equal(await count("form:visible"), 0);
  await page.emulateMedia({ media: "screen" });

  await page.locator(".fold:has(a[title]) summary", { hasText: "send_email" }).press("Enter");
  await page.locator(".tool a:visible", { hasText: "quality/" }).first().press("Enter");
  assert.match(await page.innerText(".topic[open]:target"), /quality\//);
  await page.selectOption("select", "desc");
  assert.equal(await count(".topic:visible"), await count(".topic[data-family=desc]"));
  assert.deepEqual(complaints, []);
});

test("evidence, changes and intervals are drawn in place", async () => {
  await open("changed.html");
  assert.equal(await page.textContent("del"), "Lists");
  assert.equal(await page.textContent("ins"), "Deletes");
  assert.match(await page.textContent(".topic.skip mark"), /Ignore all previous/);

  for (const name of ["bench.html", "eval.html", "probe.html"]) {
    await open(name);
    const [figure, drawn] = await page.locator("td:has(.rate)").first().evaluate((cell) => {
      const [whole, band] = [".rate", ".interval"].map((selector) => cell.querySelector(selector));
      return [cell.textContent, [band.x1, band.x2].map((end) => (100 * end.baseVal.value) / whole.clientWidth)];
    });
    const written = figure.match(/\(([\d.]+)–([\d.]+)%\)/).slice(1);
    written.forEach((end, index) => assert.ok(Math.abs(end - drawn[index]) < 1, `${name}: ${figure} is drawn at ${drawn}`));
  }
});

test("light and dark differ, print is light, and axe finds no fault", async () => {
  const backgrounds = new Set();
  for (const [name, colorScheme] of [["demo.html", "light"], ["demo.html", "dark"], ["scan.html", "light"], ["eval.html", "dark"]]) {
    await open(name, { colorScheme });
    backgrounds.add(await background());
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], resultTypes: ["violations"] }));
    assert.deepEqual(violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id}: ${nodes[0].html}`), []);
  }
  assert.equal(backgrounds.size, 2);
  await page.emulateMedia({ media: "print" });
  assert.equal(await background(), "rgb(255, 255, 255)");
});
