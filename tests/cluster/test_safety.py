"""A cluster destroys no input, and opens nothing to the machine's other users."""

import os
import shutil
import urllib.error
import urllib.request

import pytest

from curiopt import InputError, cluster
from curiopt.cluster import tasks


def test_no_output_takes_the_place_of_an_input(case, client, tmp_path):
    path = shutil.copy(case.folder / "candidates.parquet", tmp_path)
    for source, output in (
        (path, path),
        (cluster.Source(path), path),
        (tmp_path, tmp_path / "lists.parquet"),
    ):
        with pytest.raises(InputError, match=r"overwritten|within the input folder"):
            cluster.rerank(source, None, output=output, client=client, theta=0, c=None)
    with pytest.raises(InputError, match="within the input folder"):
        cluster.rerank(path, case.there, output=case.there.folder / "lists.parquet", client=client)


def test_a_model_saved_as_one_file_is_not_taken_for_a_clusters(case, client, tmp_path):
    case.here.save(tmp_path / "model.curiopt")
    with pytest.raises(InputError, match="holds other files"):
        cluster.fit(case.folder / "events.parquet", folder=tmp_path, client=client)


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_model_is_no_more_readable_than_its_log(case, client, tmp_path):
    shutil.copy(case.folder / "events.parquet", tmp_path)
    (tmp_path / "events.parquet").chmod(0o600)
    model = cluster.fit(tmp_path / "events.parquet", folder=tmp_path / "model", client=client)
    assert [path.stat().st_mode & 0o077 for path in model.folder.iterdir()] == [0, 0]


def test_the_local_cluster_serves_only_who_holds_its_key():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with tasks.local_cluster(1) as workers, distributed.Client(workers, set_as_default=False) as client:
        assert client.submit(abs, -1).result() == 1
        addresses = [workers.scheduler_address, *client.nthreads()]
        assert {address.partition(":")[0] for address in addresses} == {"tls"}
        with pytest.raises(OSError):
            distributed.Client(addresses[0].replace("tls", "tcp"), timeout=1, set_as_default=False)
        page = f"http://127.0.0.1:{workers.scheduler.http_server.port}/json/identity.json"
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page)
