import projects
from daemon import browser_page, dev_server, statuses, until
from projects import build

from uniz_pipeline import open_project


def test_a_graph_materializes_from_the_dagster_ui(tmp_path):
    projects.shop(tmp_path)
    with dev_server(tmp_path) as url, browser_page() as page:
        page.goto(f"{url}/locations/uniz_pipeline.definitions/jobs/shop_job")
        page.get_by_role("button", name="Materialize all").click()
        until(lambda: {"SUCCESS", "FAILURE"} & set(statuses(url)))
        assert statuses(url) == ["SUCCESS"]
    assert open_project(tmp_path).similar("shop", "term:yeast", "shelf")[0]["name"] == "Bread Shelf"
    assert build(tmp_path) == set()  # the UI did what `uniz run` would have done
