"""The design that one would write first: a Celery task and a commit for each case.

It has casemill's reader and solver, and Celery's and SQLAlchemy's defaults. It has no leases, so a
case is lost with its worker. Run `celery -A benchmarks.obvious worker`, then this module on a file.
"""

import os
import sys
import time
import uuid
from pathlib import Path

from celery import Celery
from sqlalchemy import create_engine, func, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from solvers.builtin import builtin
from solvers.source import Source

PROBLEM = builtin("hole-of-black")
app = Celery("obvious", broker=os.environ["OBVIOUS_BROKER_URL"])
engine = create_engine(os.environ["OBVIOUS_DATABASE_URL"])


class Base(DeclarativeBase):
    pass


class Answer(Base):
    __tablename__ = "answers"

    job: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    seconds: Mapped[float]


@app.task(name="solve")
def solve(job: str, number: int, case: str) -> None:
    started = time.perf_counter()
    text = PROBLEM.solve(bytes.fromhex(case))
    seconds = time.perf_counter() - started
    with Session(engine) as session, session.begin():
        session.add(Answer(job=job, number=number, text=text, seconds=seconds))


def main(file: Path) -> None:
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    Base.metadata.create_all(engine)
    job, total = uuid.uuid4().hex, 0
    with file.open("rb") as stream:
        for batch in PROBLEM.read(Source(stream)):
            for case in batch:
                total += 1
                solve.delay(job, total, case.hex())
    with Session(engine) as session:
        while session.scalar(select(func.count()).where(Answer.job == job)) != total:
            session.rollback()
            time.sleep(0.1)
        texts = select(Answer.text).where(Answer.job == job).order_by(Answer.number)
        print(*session.scalars(texts), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
