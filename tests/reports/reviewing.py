"""What a person does on the audit page, and sees there."""

HEADER = "id,label,decision,spot_check\n"


def states(page, count):
    cards = page.locator("#gallery .card")
    return cards.evaluate_all("cards => cards.map(card => card.dataset.state)")[:count]


def ids(page):
    return page.locator("#gallery .id").all_text_contents()


def highlighted(page):
    return page.text_content(".card[aria-current=true] .id")


def press(page, number, words):
    page.locator("#gallery .card").nth(number).get_by_role("button", name=words).click()


def view(page, name):
    page.click(f"#views [value={name}]")


def decide_many(page):
    page.click("#bulk-open")
    page.click("#bulk-apply")


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    assert path.name in page.text_content("#command")
    return path


def load(page, path):
    page.set_input_files("#files", path)
    page.locator("#message", has_text=path.name).filter(has_not_text="downloads").wait_for()
    return page.text_content("#message")


def labels_of(dataset):
    return [dataset.classes[label] for label in dataset.labels]
