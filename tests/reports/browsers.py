"""The few things that a person does to a browser, for Chromium and for Firefox."""

import time

# Chromium would otherwise call home.
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDTH, HEIGHT = 1280, 900


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


class Chromium:
    """``page`` is Playwright's, for the tests that need more. ``problems`` should stay empty."""

    shares_a_store = True  # Among pages that are opened from disk.

    def __init__(self, browser):
        size = {"width": WIDTH, "height": HEIGHT}
        self.page, self.problems = browser.new_context(offline=True, viewport=size).new_page(), []
        self.page.on("pageerror", self.problems.append)
        self.page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        self.page.on("request", lambda r: r.url.startswith("file:") or self.problems.append(r.url))
        self.open, self.reload = self.page.goto, self.page.reload

    def run(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def press(self, key):
        self.page.keyboard.press(key)

    def click_at(self, x, y):
        self.page.mouse.click(x, y)

    def upload(self, path):
        self.page.set_input_files("#files", path)

    def download(self, action, folder):
        with self.page.expect_download() as download:
            action()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path


class Firefox:
    """Playwright drives only its own build of Firefox, and this drives the one that people have."""

    shares_a_store = False

    def __init__(self, program, folder):
        from marionette_driver.marionette import Marionette

        (downloads := folder / "downloads").mkdir()
        preferences = {
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
        }
        self.downloads, self.problems = downloads, []
        self.driver = Marionette(
            bin=program, port=0, headless=True, prefs=preferences, gecko_log=str(folder)
        )
        self.driver.start_session({"strictFileInteractability": False})  # The input is hidden.
        self.driver.set_window_rect(width=WIDTH, height=HEIGHT + 100)
        self.open, self.reload = self.driver.navigate, self.driver.refresh

    def run(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", [argument])

    def press(self, key):
        from marionette_driver.keys import Keys

        names = {"Enter": "RETURN", "Backspace": "BACK_SPACE"}
        *held, last = (
            getattr(Keys, names.get(name, name.removeprefix("Arrow").upper())) if name[1:] else name
            for name in key.split("+")
        )
        keys = self.driver.actions.sequence("key", "keyboard")
        for one in (*held, last):
            keys.key_down(one)
        for one in (last, *held):
            keys.key_up(one)
        keys.perform()

    def click_at(self, x, y):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(round(x), round(y)).click().perform()
        self.driver.actions.release()  # Or the next click here would be half of a double one.

    def upload(self, path):
        self.driver.find_element("id", "files").send_keys(str(path))

    def download(self, action, folder):
        action()
        (file,) = wait_for(lambda: [f for f in self.downloads.glob("*.csv") if f.stat().st_size])
        wait_for(lambda: not list(self.downloads.glob("*.part")))
        folder.mkdir(exist_ok=True)
        return file.rename(folder / file.name)
