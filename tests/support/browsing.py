"""What a person does in a browser, for the tests of the viewer."""


def show(page, served, *stories, path=""):
    store, viewer = served
    store.save(*stories)
    assert viewer.reload().status == 303
    page.goto(viewer.url + path)


def texts(page, selector):
    page.wait_for_load_state()
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def click(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()
