"""Writes a dict as TOML, in the sections that people would type."""
import json


def to_toml(table, prefix=""):
    values, sections = [], []
    for key, value in table.items():
        name = prefix + key
        if isinstance(value, dict):
            sections.append(f"\n[{name}]\n{to_toml(value, name + '.')}")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            sections += [f"\n[[{name}]]\n{to_toml(item, name + '.')}" for item in value]
        else:
            spelled = key if key.isidentifier() else json.dumps(key)
            values.append(f"{spelled} = {json.dumps(value, ensure_ascii=False)}\n")
    return "".join(values + sections)
