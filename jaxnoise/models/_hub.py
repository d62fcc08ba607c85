"""Files from the Hugging Face hub. One that was downloaded before needs no network."""

import http
from pathlib import Path

from jaxnoise._errors import InputError

SECONDS_TO_ANSWER = 10


class WeightsUnavailable(InputError):
    """A download failed. The same request may work once there is a network."""


class NotOnHub(WeightsUnavailable):
    """The hub answered that it has no such file."""


def cached(repository: str, name: str, revision: str) -> Path | None:
    """The file, if it was downloaded before."""
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, name, revision=revision)
    return Path(path) if isinstance(path, str) else None


def fetch(repository: str, name: str, revision: str) -> Path:
    """The file, downloaded unless it was before."""
    import huggingface_hub as hub

    absent = NotOnHub(f"{repository} has no {name} on the Hugging Face hub; choose another model")
    known = hub.try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(known, str):  # Asking the hub for news could change a run half way.
        return Path(known)
    if known is not None:  # The cache also remembers which files do not exist.
        raise absent
    try:
        _check_connection(hub.hf_hub_url(repository, name, revision=revision))
        return Path(hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # Which errors depends on the version of the hub's HTTP client.
        status = _status(error) or _status(error.__cause__)
        if status == http.HTTPStatus.NOT_FOUND:
            raise absent from error
        if status in (http.HTTPStatus.UNAUTHORIZED, http.HTTPStatus.FORBIDDEN):
            cause, fix = f"it answered {status}", "check the name and your access"
        else:
            cause, fix = type(error).__name__, "check the network and run again"
        raise WeightsUnavailable(
            f"cannot download {name} of {repository} from the Hugging Face hub ({cause}); "
            f"{fix}, or give the path of a copy"
        ) from error


def _check_connection(url: str) -> None:
    """Fails at once without a network, where a download would keep trying for minutes."""
    import huggingface_hub as hub

    try:
        hub.get_hf_file_metadata(url, timeout=SECONDS_TO_ANSWER)
    except Exception as error:
        if _status(error) is None:  # Any answer, even a refusal, is for the download to handle.
            raise


def _status(error: BaseException | None) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
