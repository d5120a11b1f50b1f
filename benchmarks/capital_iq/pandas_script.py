"""The extraction baseline: a typical research script that sorts a joined export, groups by transcript and loops.

Unlike Sidestep, it keeps pleasantries, pairs across missing text, generates no ids and loads the whole export.
Usage: `python -m benchmarks.capital_iq.pandas_script EXPORT OUTPUT`.
"""

import sys

import pandas as pd

METADATA_COLUMNS = ["companyid", "keydevid", "transcriptid", "companyname", "headline", "mostimportantdateutc", "gvkey"]
VERSION_ORDER = ["is_final", "transcriptcreationdate_utc", "created", "transcriptid"]


def extract_pairs(export: str, output: str) -> None:
    frame = pd.read_parquet(export)
    frame = frame[frame.keydeveventtypeid == 48]
    versions = frame.drop_duplicates("transcriptid").assign(
        is_final=lambda rows: rows.transcriptpresentationtypeid == 5,
        created=lambda rows: pd.to_timedelta(rows.transcriptcreationtime_utc),
    )
    newest = versions.sort_values(VERSION_ORDER).drop_duplicates("keydevid", keep="last").transcriptid
    frame = frame[frame.transcriptid.isin(newest) & frame.transcriptcomponenttypeid.isin([3, 4])]
    frame = frame.dropna(subset="componenttext").drop_duplicates(["companyid", "transcriptcomponentid"])
    frame = frame.sort_values(["companyid", "transcriptid", "componentorder"])

    pairs = []
    for _, call in frame.groupby(["companyid", "transcriptid"]):
        pair = None
        for row in call.itertuples():
            if row.transcriptcomponenttypeid == 3:
                pair = {name: getattr(row, name) for name in METADATA_COLUMNS}
                pair.update(analyst=row.transcriptpersonname, question=row.componenttext, answer="")
                pairs.append(pair)
            elif pair:
                pair["answer"] += row.componenttext + "\n\n"
    pd.DataFrame([pair for pair in pairs if pair["answer"]]).to_parquet(output)


if __name__ == "__main__":
    extract_pairs(*sys.argv[1:])
