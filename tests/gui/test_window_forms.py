import pytest
from PySide6.QtCore import Qt

from ldct_gui.core.errors import LdctError
from ldct_gui.core.training import TrainingSettings
from ldct_gui.gui.simulating import SimulateDialog
from ldct_gui.gui.widgets.number_field import NumberField
from ldct_gui.gui.widgets.settings_form import SettingsForm
from ldct_gui.gui.widgets.table import Table
from tests.gui.driving import dialog, show, small_images, until

pytestmark = pytest.mark.usefixtures("themed")


def test_small_large_and_long_numbers_survive():
    settings = TrainingSettings(
        learning_rate=1.2345678e-7, minutes=570, seed=2**32 - 1, steps=2**53 + 1
    )
    assert SettingsForm(settings).value() == settings


@pytest.mark.parametrize(
    ("text", "number"), [("0,5", 0.5), ("1e-4", 1e-4), (" 570 ", 570), ("0,001", 0.001), ("−3", -3)]
)
def test_numbers_as_people_type_them(text, number):
    field = NumberField()
    field.setText(text)
    assert field.value() == number


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("minutes", "1,500", "1500 or 1.500"),
        ("minutes", "nan", "Minutes"),
        ("minutes", "", "not a number"),
        ("batch_size", "2.5", "whole number"),
        ("learning_rate", "7", "Learning rate: "),
    ],
)
def test_a_wrong_or_ambiguous_number_is_named_not_altered(name, text, words):
    form = SettingsForm(TrainingSettings())
    form.editors[name].setText(text)
    with pytest.raises(LdctError, match=words):
        form.value()


def test_advanced_fields_start_folded():
    form = SettingsForm(TrainingSettings())
    assert form.editors["minutes"].isVisibleTo(form)
    assert not form.editors["seed"].isVisibleTo(form)
    form.unfold.click()
    assert form.editors["seed"].isVisibleTo(form)


def test_an_unfolded_dialog_fits_a_small_screen_and_stays_on_it(window):
    show(window, small_images())
    window.commands["simulate"].trigger()
    simulation, screen = dialog(window, SimulateDialog), window.screen().availableGeometry()
    simulation.move(0, screen.bottom() - simulation.height() - 20)
    simulation.form.unfold.click()
    until(lambda: simulation.height() > 400)
    assert simulation.height() < 680 and simulation.geometry().bottom() <= screen.bottom()


def test_a_table_sorts_numbers_as_numbers_and_keeps_its_order():
    table = Table()
    table.set_rows(["Name", "Value"], [["a", (9, "9")], ["b", None], ["c", (10, "10")]])
    table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.DescendingOrder)
    assert [row[0] for row in table.texts()] == ["c", "a", "b"]
    table.set_rows(["Name", "Value"], [["a", (11, "11")], ["b", (12, "12")], ["c", (10, "10")]])
    assert [row[0] for row in table.texts()] == ["b", "a", "c"]
