import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

from sidestep.training.causal.batch_sampler import TokenizedExample, assign_micro_batches, iter_batches
from sidestep.training.causal.recipe import CausalRecipe


def make_examples(count):
    return [TokenizedExample(np.full(1 + n % 7, n), np.zeros(3 + n % 2)) for n in range(count)]


def list_ids(rows):
    return sorted(int(example.prompt[0]) for example in rows)


def test_each_epoch_has_every_row_once_in_steps_of_32_and_a_new_order():
    planned = list(iter_batches(make_examples(70), CausalRecipe(), epochs=2))
    assert [len(step) for step in planned] == [32, 32, 6, 32, 32, 6]
    assert list_ids(row for step in planned[:3] for row in step) == list(range(70))
    assert list_ids(planned[0]) != list_ids(planned[3])


@given(rows=st.integers(1, 32), processes=st.integers(1, 40), device_batch=st.integers(1, 40))
def test_micro_batches_partition_the_batch_for_any_process_count(rows, processes, device_batch):
    step, recipe = make_examples(rows), CausalRecipe(device_batch=device_batch)
    assignments = [assign_micro_batches(step, recipe, process, processes) for process in range(processes)]
    micro_batches = [micro_batch for assignment in assignments for micro_batch in assignment]
    assert {len(assignment) for assignment in assignments} == {recipe.get_accumulation_steps(processes)}
    assert all(1 <= len(micro_batch.examples) <= device_batch for micro_batch in micro_batches)
    assert list_ids(row for micro_batch in micro_batches if micro_batch.weight for row in micro_batch.examples) == list(
        range(rows)
    )
    assert np.mean(
        [micro_batch.weight * sum(len(row.reply) for row in micro_batch.examples) for micro_batch in micro_batches]
    ) == pytest.approx(1)
