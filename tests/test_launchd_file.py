import plistlib

from tests.support import service_files


def test_the_manuals_launchd_file_parses_and_is_named_for_its_label():
    job = plistlib.loads(service_files.block("xml").encode())
    assert job.keys() == {"Label", "ProgramArguments", "KeepAlive"}
    assert (job["Label"], job["KeepAlive"]) == (service_files.place_of(".plist").stem, True)
    # launchd searches no PATH of the user's, and expands no tilde.
    assert job["ProgramArguments"][0].startswith("/")
