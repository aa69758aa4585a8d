import hashlib
import json

from countlab.pages.analysis.state import EXAMPLES

NAMES = "region,n,b\n<img src=x onerror=alert(1)>,0,1\n=HYPERLINK($A$1),8,3\n"


def test_an_upload_is_answered_and_stays_private_text(visit):
    tab = visit("/analysis?example=own")
    assert "Upload a file or paste one" in tab.text()
    tab.set("content", {"name": "<b>x.csv", "mimeType": "text/csv", "buffer": NAMES.encode()})
    tab.block("regions").get_by_text("exact").first.wait_for()
    tab.settle()
    assert "We read <b>x.csv as a yield table with 2 channels" in tab.text()
    assert "3.00 events" in tab.text()
    assert "<img src=x onerror=alert(1)>" in tab.text("regions")
    assert b"\n'=HYPERLINK($A$1),2.26" in tab.download("regions", "csv")
    assert tab.query() == {"example": "own"}
    header, first, _ = tab.download("channel-limits", "csv").decode("utf-8-sig").splitlines()
    assert header.startswith("channel,observed limit in events,")
    assert "input: cl,input: rule" in header
    assert first.startswith("<img src=x onerror=alert(1)>,2.99573")
    assert first.endswith("<b>x.csv")
    assert "HYPERLINK" not in visit(tab.page.url).page.content()

    tab.set("text", "imax 1\nshapes * * in.root\n")
    tab.page.get_by_text("The datacard has no 'rate' line").wait_for()
    assert "3.00 events" in tab.text()


def test_toys_follow_a_provisional_answer_and_can_be_cancelled(visit):
    tab = visit("/analysis?example=own")
    # The first answer may be gone again before the test could look for it.
    tab.page.evaluate(
        """new MutationObserver(() => {
            window.provisional ||= document.body.textContent.includes("asymptotic, provisional")
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    tab.set("example", "datacard")
    tab.page.get_by_text("CLs, toys; expected").first.wait_for()
    assert tab.page.evaluate("window.provisional")
    assert tab.control("text").locator("textarea").input_value() == EXAMPLES["datacard"]

    tab.set("experiments", 1_000_000)
    tab.set("checked", "profile")  # hours of toys
    tab.settle(jobs=False)
    tab.press("Cancel")
    tab.settle()
    assert "Not finished" in tab.text()
    assert "CLs, toys; expected" in tab.text()


def test_the_results_of_one_file_never_stand_under_the_name_of_another(visit):
    tab = visit("/analysis?tab=marginal")
    assert "moves the limit from" in tab.text()
    tab.set("tab", "result")
    tab.settle()
    tab.page.evaluate(
        """new MutationObserver(() => {
            const text = document.querySelector("#content").textContent
            window.mixed ||= text.includes("new.csv") && text.includes("moves the limit from")
        }).observe(document.body, {childList: true, subtree: true})"""
    )
    tab.set("content", {"name": "new.csv", "mimeType": "text/csv", "buffer": b"n,s,b\n0,2,1\n"})
    tab.page.get_by_text("μ < 1.50").first.wait_for()  # no events exclude 2.996 / s
    assert not tab.page.evaluate("window.mixed")


def test_a_menu_says_what_a_column_holds(visit):
    tab = visit("/analysis?example=own")
    tab.set("text", "n,b,stat,<i>JES\n12,9.1,3,4\n")
    menu = tab.page.get_by_label("What the column <i>JES holds")
    tab.page.get_by_text("It is not clear what the column '<i>JES' holds").wait_for()
    menu.select_option("sigma_b")
    tab.page.get_by_text("has b = 9.1 ± 5.").wait_for()
    tab.set("text", "n,b,stat,<i>JES\n12,9.1,6,8\n")
    tab.page.get_by_text("has b = 9.1 ± 10.").wait_for()
    tab.set("text", "n,b,stat,theory\n12,9.1,6,8\n")
    tab.page.get_by_text("It is not clear what the column 'theory' holds").wait_for()


def test_files_that_belong_together_come_in_one_go_or_one_by_one(visit):
    def sample(name, events, *modifiers):
        return {"name": name, "data": [events], "modifiers": list(modifiers)}

    def patch(name, events):
        signal = sample("signal", events, {"name": "mu", "type": "normfactor", "data": None})
        added = [{"op": "add", "path": "/channels/0/samples/1", "value": signal}]
        return {"metadata": {"name": name, "values": [events]}, "patch": added}

    workspace = {
        "channels": [{"name": "SR", "samples": [sample("background", 1.0)]}],
        "observations": [{"name": "SR", "data": [0]}],
        "measurements": [{"name": "only", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }
    digest = hashlib.sha256(json.dumps(workspace, sort_keys=True).encode()).hexdigest()
    patches = {
        "metadata": {"digests": {"sha256": digest}, "labels": ["s"], "references": {}},
        "patches": [patch("light", 1.0), patch("heavy", 4.0)],
        "version": "1.0.0",
    }
    files = [
        {"name": name, "mimeType": "application/json", "buffer": json.dumps(value).encode()}
        for name, value in (("Übung.json", workspace), ("patchset.json", patches))
    ]
    tab = visit("/analysis?example=own")
    tab.set("content", files)
    tab.page.get_by_text("μ < 3.00").first.wait_for()  # no events exclude 2.996 / s
    assert "We read Übung.json, patchset.json as a pyhf workspace" in tab.text()
    tab.set("point", "heavy")
    tab.page.get_by_text("μ < 0.749").first.wait_for()
    assert tab.query() == {"example": "own"}

    tab.press("Remove patchset.json")
    tab.page.get_by_text("This file has no signal").wait_for()
    tab.set("content", files[1])
    tab.page.get_by_text("μ < 3.00").first.wait_for()
    tab.page.reload()
    tab.page.get_by_text("μ < 3.00").first.wait_for()
    assert "We read Übung.json, patchset.json as" in tab.text()
    tab.set("content", {"name": "other.csv", "mimeType": "text/csv", "buffer": b"n,s,b\n0,2,1\n"})
    tab.page.get_by_text("We read other.csv as").wait_for()


def test_the_tab_and_the_changes_to_a_large_upload_outlast_a_reload(visit):
    tab = visit("/analysis?example=own")
    page = tab.page
    card = "bin low secret\nobservation 0 0\nbin low low secret secret\nprocess s b s b\n"
    padded = f"{'#' * 4_500_000}\n{card}process 0 1 0 1\nrate 1 1 3 2.5\n".encode()
    tab.set("content", {"name": "large.txt", "mimeType": "text/plain", "buffer": padded})
    tab.control("off").locator("summary").click()
    tab.control("off").get_by_label("low").check()
    page.get_by_text("μ < 0.999").first.wait_for()  # no events exclude 2.996 / s
    page.get_by_role("tab", name="Result").press("End")
    page.wait_for_url("**tab=signals")
    assert tab.query() == {"example": "own", "tab": "signals"}

    page.reload()
    page.get_by_text("Switched off: 'low'").wait_for()
    assert "We read large.txt" in tab.text()
    assert tab.control("off").get_by_label("low").is_checked()
    assert page.get_by_role("tab", selected=True).inner_text() == "Signals"
    [stored] = page.evaluate(_STORED)
    assert len(stored) == 64
    assert "IyMj" not in stored  # which is "###" as it is sent


_STORED = """async () => {
    const done = (asked) => new Promise((end) => (asked.onsuccess = () => end(asked.result)))
    const database = await done(indexedDB.open("countlab"))
    const values = await done(database.transaction("values").objectStore("values").getAll())
    return values.map((value) => String.fromCharCode(...new Uint8Array(value.slice(0, 64))))
}"""
