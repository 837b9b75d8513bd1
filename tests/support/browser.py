"""What a test does with a page, in whichever browser. chromium.py and firefox.py speak to each."""
import json

from support import BUILD, unavailable

PATIENCE_S = 120
AXE = BUILD / "node/node_modules/axe-core/axe.min.js"


class Browser:
    """One tab. A subclass has load(), evaluate(), mouse(), touch(), press(), screenshot(), pdf() and complaints()."""

    def open(self, path, fragment="", width=1280, height=1000, scheme="light", media="", scripts=True):
        self.load(path.as_uri() + (fragment and f"#{fragment}"), width, height, scheme, media, scripts)

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))")

    def until_hash_changes(self, action):
        self.evaluate("new Promise(done => { addEventListener('hashchange', () => done(), {once: true}); "
                      f"{action} }})")

    def go(self, fragment):
        """Does what a reader does who edits the address."""
        if self.fragment() != fragment:
            self.until_hash_changes(f"location.hash = {json.dumps(fragment)}")

    def fragment(self):
        return self.evaluate("location.hash.slice(1)")

    def each(self, selector, expression):
        """The value of `expression` for each element `e` that matches and is displayed."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.innerText.trim()")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def rows(self, selector):
        """Each displayed row of the tables, as the text of its cells by their headings."""
        return self.each(f"{selector} tbody tr", "Object.fromEntries([...e.cells].filter(c => !c.hidden).map(c => "
                         "[e.closest('table').rows[0].cells[c.cellIndex].textContent, c.textContent.trim()]))")

    def point(self, selector, across=0.5, up=0.5, text=None):
        """Scrolls to the first such element, or the first with that text, and returns a place within it."""
        found = (f"[...document.querySelectorAll({json.dumps(selector)})].find(e => e.checkVisibility() && "
                 f"{json.dumps(text is None)} || e.checkVisibility() && e.textContent === {json.dumps(text)})")
        self.evaluate(f"{found}.scrollIntoView({{block: 'center', inline: 'nearest'}})")
        self.settle()
        box = self.evaluate(f"{found}.getBoundingClientRect().toJSON()")
        return dict(x=round(box["left"] + across * box["width"]), y=round(box["bottom"] - up * box["height"]))

    def hover(self, point):
        self.mouse([("move", point)])

    def drag(self, start, end):
        self.mouse([("move", start), ("down", start), ("move", end), ("up", end)])

    def click(self, point, clicks=1):
        self.mouse([("move", point)] + [("down", point), ("up", point)] * clicks)

    def click_on(self, selector, text=None):
        self.click(self.point(selector, text=text))

    def tap(self, point):
        self.touch([("down", point), ("up", point)])

    def swipe(self, start, end):
        middle = {axis: (start[axis] + end[axis]) // 2 for axis in "xy"}
        self.touch([("down", start), ("move", middle), ("move", end), ("up", end)])

    def focus(self, selector):
        """Reaches the element by the Tab key, from whatever comes before it."""
        self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].find(e => e.checkVisibility()).focus()")
        self.press("Shift+Tab", "Tab")

    def accessibility_faults(self):
        """What axe-core finds that is serious or critical."""
        if not AXE.exists():
            unavailable("axe-core is not installed: run `make test-browser`")
        self.evaluate("window.axe ? 0 : document.head.append(Object.assign(document.createElement('script'), "
                      f"{{textContent: {json.dumps(AXE.read_text())}}}))")
        return self.evaluate("window.axe.run({resultTypes: ['violations']}).then(result => result.violations"
                             ".filter(v => ['serious', 'critical'].includes(v.impact))"
                             ".map(v => [v.id, v.nodes[0].html, v.nodes[0].failureSummary]))")
