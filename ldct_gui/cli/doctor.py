"""`ldct doctor`."""

import json as json_text
from dataclasses import asdict

from ldct_gui.api.installation import Finding, examine
from ldct_gui.gui.libraries import missing_library_advice

_TITLES = {"system": "System", "back_ends": "Back ends", "decoders": "DICOM decoders"}


def doctor(*, json: bool = False) -> None:
    """Report the device, the back ends and the DICOM decoders, and how to mend what is amiss.

    Parameters
    ----------
    json
        Print JSON instead of text.
    """
    sections, advice = examine(), missing_library_advice()
    sections["system"]["window"] = Finding(
        "can't open" if advice else "Qt has its libraries", not advice, advice
    )
    if json:
        print(json_text.dumps(sections, default=asdict, indent=1))
        return
    for section, findings in sections.items():
        print(_TITLES[section])
        width = max(map(len, findings))
        for name, finding in findings.items():
            print(f"  {name:{width}}  {finding.text}")
            for line in finding.advice.splitlines():
                print(f"    {line}")
