"""Where a table's numbers lie among its titles, header and labels, as its first rows show."""

import itertools
import re
from statistics import median_high

from nd4jops._errors import FileFormatError
from nd4jops._files.numerals import is_number, is_word
from nd4jops._files.tables import sample
from nd4jops._files.tables.options import Options, folded
from nd4jops._files.tables.sample import INTEGER, Row

# What stands in place of a value, and names no column: <LOD, #DIV/0!, a dash, n.d.
STAND_IN = re.compile(r"[<>~≤≥].*|#[A-Z/0]+[!?]|[-\u2013—?.*/]+|n\.[ad]\.?")
# A number with something wrong: 5x, $5, (5), about 1.5.
_SLIP = re.compile(r"(?!\d+([-/Q]\d|\.\d+\.))[-+($€£]*[.,]?\d.*|[a-z. ]* \d+[.,]\d+")
_UNIT = (
    r"(?:[pnuµμmcdkhMG]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|Wh?|V|[Ll]|bar|Ω|B)|h|min|sec|%|°[CF]?|deg|rad"
    r"|pp[mb]|rpm|dB|ft|lbs?|[$€£]|EUR|USD)(?:\^?-?\d|[²³])?"
)
# Brackets also hold amounts below zero and missing values: ($5), (<LOD), (NA).
_BRACKETED = r"(?!\([-$€£]?[\d., ]+%?\)|.[<>]|.(?i:n/?a|nan|missing).$)(?:\[.*\]|\(.*\))"
_UNITS = re.compile(rf"{_BRACKETED}|(?:1/)?{_UNIT}(?:[/*· ]{_UNIT})*")
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d|\d{4}-\d\d\b|\d+:\d\d")
_YEAR = re.compile(r"(18|19|20|21)\d\d")


class Anatomy:
    def __init__(self, rows: list[Row], sign: str, wanted: Options) -> None:
        self._separator, self._wanted = sign, wanted
        self._typical = typical = sample.some(rows, len(rows[-1].cells))
        #: The cells in a row, with those that trailing separators make.
        self.count = median_high(len(row.cells) for row in typical)
        self._used = min(max(row.used for row in typical), self.count)
        #: The columns that hold mostly numbers, and mostly words.
        self.numbers: list[int] = []
        self.labels: list[int] = []
        columns = itertools.zip_longest(*(row.cells[: self.count] for row in typical))
        for column, cells in enumerate(columns):
            if votes := list(map(is_number, filter(None, cells))):
                (self.numbers if 2 * sum(votes) >= len(votes) else self.labels).append(column)
        self._is_double_spaced = len(rows) > 3 and all(row.follows_blank for row in typical)
        self._values = self.numbers or self.labels or [0]
        #: The first column that is no empty margin.
        self.first = min(self.numbers + self.labels, default=0)

        header, start = self._find_header(rows)
        #: The last line above the data, and the first rows of data.
        self.heading_end = rows[start - 1].line if start else 0
        self.body = rows[start : start + len(typical) + 2]
        self.names = header.cells[: header.used] if header else []
        above = header or (rows[start - 1] if start and wanted.header is not False else None)
        if above and self.body and len(above.cells) < self._used:
            self._place_few_names(above, is_header=above is header)
        elif not above and self.body and wanted.columns is None:
            self._require_unsplit(None)
        #: The column that has no name, and so must count the rows.
        self.counter = self.first if wanted.columns is None and self._has_row_names() else None

    def _kinds(self, row: Row) -> list[bool]:
        """For each filled cell in the columns of values, whether it is a number."""
        return list(map(is_number, row.filled(self._values)))

    def _is_wide(self, row: Row) -> bool:
        return len(row.cells) > self._values[-1]

    def _find_header(self, rows: list[Row]) -> tuple[Row | None, int]:
        """The header, and how many rows lie above the data."""

        def may_be_heading(row: Row) -> bool:
            kinds = self._kinds(row)
            return not (self._is_wide(row) and all(kinds) and kinds[len(self._values) > 1 :])

        heading = list(itertools.takewhile(may_be_heading, rows))
        top = next((n for n, row in enumerate(rows) if not self._is_title(row)), len(rows) - 1)
        if self._wanted.header is False:
            return None, top
        header = self._row_of_words(heading)
        if names := self._wanted.names(self.count):
            places = [header, *heading] if header else [*heading, rows[top]]
            header = next((row for row in places if names <= set(map(folded, row.cells))), header)
        if header is None:
            if self._wanted.header and top and len(rows[top - 1].cells) == self._used - 1:
                header = rows[top - 1]
            elif self._wanted.header or self._heads(rows[top], rows[top + 1 :][:20]):
                header = rows[top]
            else:
                return None, top
        start = rows.index(header) + 1
        start += start < len(rows) and self._is_units(rows[start])
        return header, self._below_levels(header, rows, start)

    def _is_title(self, row: Row) -> bool:
        first, *others = row.filled(range(row.used)) or [""]
        if is_number(first) or self._used == 1:
            return False
        if not self._is_wide(row):
            return not (self.first in self.labels and any(self._kinds(row)))
        return not (others or self.first in self.labels or STAND_IN.fullmatch(first))

    def _is_units(self, row: Row) -> bool:
        columns = self._values if row.at(self._values[-1])[:1] in ("[", "(") else range(row.used)
        cells = [cell for cell in row.filled(columns) if cell != "-"]
        return bool(cells and row.filled(self._values)) and all(map(_UNITS.fullmatch, cells))

    def _is_labelled_as_data(self, row: Row, others: list[Row]) -> bool:
        """A label that comes again, or differs from another only in digits, names no column."""
        return any(
            re.sub(r"\d+", "0", row.at(column)) == re.sub(r"\d+", "0", other.at(column))
            for column in filter(row.at, self.labels)
            for other in others
            if other.line > row.line
        )

    def _row_of_words(self, heading: list[Row]) -> Row | None:
        """The first that names the most columns. One that a blank line sets apart is a title."""
        best, most, has_numbers = None, 0, False
        for row in filter(self._is_wide, heading):
            cells = row.filled(self._values)
            if any(is_number(cell) and re.search(r"\d", cell) for cell in cells):
                has_numbers = True
                continue
            if all(is_number(c) or STAND_IN.fullmatch(c) or _SLIP.fullmatch(c) for c in cells):
                continue
            if self.numbers and self._is_labelled_as_data(row, self._typical):
                continue
            is_varied = len(set(cells)) > (len(cells) > 1) and not self._is_units(row)
            named = len(cells) + (self.first in self._values and not row.at(self.first))
            is_apart = row.follows_blank and not self._is_double_spaced
            if has_numbers:
                is_better = is_varied and len(cells) == len(self._values) > most
            else:
                is_better = not best or (is_varied and named + is_apart > most)
            if is_better and (row.used > 1 or not self._is_title(row)):
                best, most = row, named
        return best

    def _heads(self, top: Row, below: list[Row]) -> bool:
        """Whether a first row that has numbers is a header. If it may be, that is an error."""
        if not below or self._is_labelled_as_data(top, below + self._typical):
            return False
        words = [cell for cell in top.filled(self._values) if not is_number(cell)]
        if not all(self._kinds(top)[self.first in self.numbers :]):
            # With columns, the word that would be an error may go unread.
            if self._wanted.columns and any(self._kinds(top)) and not STAND_IN.fullmatch(words[-1]):
                raise self._in_doubt(top)
            return False
        corner, labels = top.at(self.first), [row.at(self.first) for row in below]
        has_row_names = counts_rows(labels) or self.first in self.labels or below[0].is_quoted(0)
        if len(top.cells) == self._used - 1 and is_number(corner):
            return has_row_names
        columns = [c for c in self._values if c > self.first or (corner and is_number(corner))]
        names = top.filled(columns)
        if not 0 < len(names) == len(columns) or all(map(is_word, names)):
            return False
        under = [[cell for row in below if (cell := row.at(column))] for column in columns]
        is_default = names == list(map(str, range(len(names))))
        has_years = all(map(_YEAR.fullmatch, names))
        years = [bool(_YEAR.fullmatch(cell)) for cells in under for cell in cells]
        are_years = has_years and 2 * sum(years) < len(years)
        has_corner = not corner and all(labels[:-1] or labels)
        if has_corner and (has_row_names or is_default or are_years):
            return True
        has_word = self.first in self.labels or bool(top.filled(self.labels))
        has_word |= not all(map(STAND_IN.fullmatch, words))
        heads_dates = corner[:1].isalpha() and all(map(_DATE.match, labels[:-1] or labels))
        if has_word and (heads_dates or (are_years and len(names) > 1)):
            return True
        is_apart = not all(any(map(INTEGER.fullmatch, cells)) for cells in under)
        is_text = all(map(top.is_quoted, columns)) and "," not in "".join(names)
        is_text &= not any(map(below[0].is_quoted, columns))
        is_doubtful = has_corner or has_word or is_text or (is_apart and (is_default or has_years))
        # With labels and no columns, the labels are the first thing to tell of.
        if is_doubtful and (self._wanted.columns or not self.labels):
            raise self._in_doubt(top)
        return False

    def _in_doubt(self, row: Row, readings: str = "a header or data") -> FileFormatError:
        yes, no = (self._wanted.spelled("header", value) for value in (True, False))
        return FileFormatError(f"line {row.line} may be {readings}. Pass {yes} or {no}.")

    def _below_levels(self, header: Row, rows: list[Row], start: int) -> int:
        """pandas writes a row for each level of the columns' names, with an empty corner."""
        if header.at(0) or self.first:
            return start
        end = start
        while end + 1 < len(rows) and not rows[end].at(0):
            labels = [row.at(0) for row in rows[end + 1 : end + 20]]
            if any(self._kinds(rows[end])) and not counts_rows(labels):
                break
            if not any(labels) or STAND_IN.fullmatch(rows[end].at(1)):
                break
            end += 1
        names = header.filled(self._values)
        has_more = rows[end].used == 1 if end > start else len(set(names)) < len(names)
        if has_more and 0 in self.labels and self._wanted.skip_lines is None:
            raise FileFormatError(
                f"line {rows[min(end, len(rows) - 1)].line} may belong to a header of several "
                f"rows. Keep one row of names with {self._wanted.spelled('skip_lines')}."
            )
        return end

    def _place_few_names(self, row: Row, is_header: bool) -> None:
        """A row narrower than the data is a title, or R's header, which lacks the corner."""
        labels = [each.at(0) for each in self.body]
        is_quoted, counts = self.body[0].is_quoted(0), labels[0] == "1" and counts_rows(labels)
        is_lone = len(row.cells) == 1 and not (is_header or row.is_quoted(0))
        by_position = self._wanted.columns and not self._wanted.names(self.count)
        is_short = row.used == len(row.cells) == self._used - 1 and not self.body[0].follows_blank
        is_short &= row.is_quoted(0) or len(set(map(is_number, row.cells))) == 1  # Not "Run 7".
        if by_position:
            return
        if not (is_short and (is_quoted or (counts and not is_lone))):
            self._require_unsplit(row)
        are_ids = all(map(str.isdigit, labels)) and len(set(labels) - {"0"}) == len(labels)
        if is_short and is_lone and counts and " " not in row.cells[0]:
            raise self._in_doubt(row, "a title, or a header above numbered rows")
        if is_short and not is_lone and (is_quoted or are_ids or 0 in self.labels):
            self.names = ["", *row.cells]
        elif is_header and self._wanted.columns:
            raise FileFormatError(
                f"line {row.line} has {row.used} names for {self._used} columns. Give each column "
                "a name, or pick them by position."
            )

    def _require_unsplit(self, names: Row | None) -> None:
        """Refuse a table whose columns may be pieces of numbers, as in 1,05 or 1 234."""
        sign, width = self._separator, self._used
        if sign not in ", " or width == 1 or self._wanted.decimal or self._wanted.header is False:
            return
        suspects = self.body
        if names and (names.used > 1 or self.labels):
            cells = [cell for row in self.body for cell in row.filled(self.numbers)]
            if sign == " " or width > 2 * names.used or not all(map(INTEGER.fullmatch, cells)):
                return
        elif not all(is_number(sign.join(row.cells[:width])) for row in self.body):
            return
        elif not names:
            suspects = [row for row in suspects if row.at(0) == "-0" or re.match(r"0\d", row.at(1))]
        for row in suspects:
            raise FileFormatError(
                f"line {row.line}: {sign.join(row.cells[:width])[:40]!r} may be {width} columns, "
                f"or fewer with {sample.SEPARATORS[sign]} inside the numbers. Put a name for each "
                f"column above it, or say what the decimal mark is, as with "
                f"{self._wanted.spelled('decimal', ',')}."
            )

    def _has_row_names(self) -> bool:
        if self.names:
            others = self.names[self.first + 1 :]
            return bool(others) and all(others) and not any(self.names[: self.first + 1])
        # R quotes its row numbers, and no other number.
        is_alone = all(row.is_quoted(0) and not row.is_quoted(1) for row in self.body)
        return is_alone and self._used > 1 and counts_rows([row.at(0) for row in self.body])


def counts_rows(labels: list[str]) -> bool:
    """Whether they go 0, 1, 2 or 1, 2, 3, perhaps up to a row of totals."""
    labels = labels[:-1] if len(labels) > 2 and not labels[-1].isdigit() else labels
    return any(labels == list(map(str, range(n, n + len(labels)))) for n in (0, 1)) and bool(labels)
