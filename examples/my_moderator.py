"""Run from this folder: ombud moderate posts.csv --moderator python:my_moderator:moderate"""

SALES_TALK = ("buy now", "free money", "click here")


def moderate(case):
    for phrase in SALES_TALK:
        if phrase in case.text.lower():
            return {"action": "remove_content", "rule": "spam", "reason": f"It says '{phrase}'."}
    return "allow_content"
