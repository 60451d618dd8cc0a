"""Uses the mock Hub through the official client: `official_client.py OWNER/NAME exercise|download`."""

import hashlib
import os
import random
import sys
from pathlib import Path

from huggingface_hub import CommitOperationAdd, DatasetCard, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError

assert os.environ["HF_ENDPOINT"].startswith("http://127.0.0.1:")
api = HfApi()
dataset = {"repo_id": sys.argv[1], "repo_type": "dataset"}


def refusal(action):
    try:
        action()
    except HfHubHTTPError as error:
        return error
    raise AssertionError("the Hub did not refuse")


def commit(files, parent):
    operations = [CommitOperationAdd(path, content) for path, content in files.items()]
    return api.create_commit(operations=operations, commit_message="Add", parent_commit=parent, **dataset).oid


def exercise():
    assert isinstance(refusal(lambda: api.repo_info(**dataset)), RepositoryNotFoundError)
    api.create_repo(private=True, **dataset)
    api.create_repo(exist_ok=True, **dataset)
    first = api.repo_info(**dataset)
    assert first.private

    files = {
        "README.md": b"---\nlicense: mit\n---\n",
        "other/small.txt": b"inline",
        "other/whole.parquet": b"one request",
        "other/parts.bin": random.Random(1).randbytes(200_000),
    }
    second = commit(files, first.sha)
    assert commit(files, second) == second != first.sha
    assert refusal(lambda: commit({"late.txt": b"x"}, first.sha)).response.status_code == 412

    listed = {entry.path: entry for entry in api.list_repo_tree(recursive=True, revision=second, **dataset)}
    assert set(listed) == {".gitattributes", "other", *files}
    assert listed["other/small.txt"].blob_id == hashlib.sha1(b"blob 6\0inline").hexdigest()
    assert listed["other/parts.bin"].lfs.sha256 == hashlib.sha256(files["other/parts.bin"]).hexdigest()
    for path, content in files.items():
        assert Path(api.hf_hub_download(filename=path, **dataset)).read_bytes() == content


def download():
    for path in api.list_repo_files(**dataset):
        api.hf_hub_download(filename=path, local_dir="downloaded", **dataset)
    card = DatasetCard.load("downloaded/README.md").data.to_dict()
    assert card["license"] == "mit"
    assert [config["config_name"] for config in card["configs"]] == [
        "observations",
        "details",
    ]


{"exercise": exercise, "download": download}[sys.argv[2]]()
