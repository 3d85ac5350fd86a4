"""What the name of a column says about it."""

import re
import unicodedata

# The patterns are for whole names, as `words` spells them.

# Columns that identify or classify a row.
ID = re.compile(
    r"|[fgou]id|uuid|(object|row|geoname|point|user|obj|source)id|unnamed \d+|id .*"
    r"|index level \d+|class|target|category|cluster|group|type|species"
    r"|zip|zipcode|postcode|(.* )?(id|idx|label|name|code)"
)
# Those among them that sort rows into groups, which a prediction can use.
GROUPING = re.compile(
    r"class|target|category|cluster|group|type|species|zip|zipcode|postcode"
    r"|(.* )?(label|code)|.* name"
)
TIME = re.compile(r"\b(t|year|month|week|day|date|hour|minute|second|time|timestamp|age)s?\b")
# These name an id only over whole numbers: NO is also a gas, and an index may be a price index.
ID_IF_WHOLE = re.compile(r"row|n[or]|num|number|key|index")
GRID_COLUMN = re.compile(r"col|column")
# Quantities that are often large and whole, as ids are.
QUANTITY = re.compile(
    r"(.* )?(price|cost|income|salary|wage|revenue|sales|profit|amount|balance|budget|value|gdp"
    r"|pop|population|count|total|area|volume|size|weight|mass|length|width|height|depth|distance"
    r"|mileage|miles|km|sqft|elevation|altitude|east(ing)?|north(ing)?|duration|score|views|usd"
    r"|eur|[xyz])s?( .*)?"
)
LENGTH = re.compile(r"(.* )?([xyz]|east(ing)?|north(ing)?)( .*)?")  # an axis of a map or a cloud
PLACE = re.compile(r"lat|lon|lng|location|geo|gps")  # anywhere in the name of a pair of numbers
VECTOR = re.compile(r".*(emb|vec|feature|descriptor|tensor).*")

# This one is for names as they stand. It spares a wide table the work of spelling out each.
HINT_OF_SPHERE = re.compile("lat|lon|lng|ra|de|asc|alpha", re.IGNORECASE)
LATITUDE = re.compile(r"(.* )?lat( .*)?|.*latitude.*")
LONGITUDE = re.compile(r"(.* )?(lon|lng|long)( .*)?|.*longitude.*")
# With one of these words, "lat" and "long" are lateral and longitudinal, or a position's error.
NO_POSITION = re.compile(
    r"\b(acc|accel|acceleration|vel|velocity|speed|force|jerk|slip|err|error|std|sd|sigma"
    r"|var|uncertainty|accuracy|delta(?! ?j2000)|diff|offset|rate)\b"
)
# With one of these, or alone, "long" is surely longitude.
SURE_LONG = re.compile(
    r"((start|end|from|to|origin|dest\w*|pickup|dropoff|home|store|shop|stop|station|site|city"
    r"|place|location|loc|geo|gps|pos|position|point|cent\w+|decimal|dec|deg|degrees|dd|wgs ?84"
    r"|x|long) ?)+"
)
RADIANS = re.compile(r"\b(rad|radians?)\b")
_SKY = r"((coord|target|obj|s) )?({})( ?(j?2000|icrs|mean|deg|degrees))*"
RIGHT_ASCENSION = re.compile(_SKY.format(r"ra|right ascension|alpha(?= ?j2000)"))
DECLINATION = re.compile(_SKY.format(r"de|dec|decl|declination|delta(?= ?j2000)"))
_AXIS = re.compile(r"([u-z])( ?\(.*\)| ?\[.*\])?")


def fold(name: str) -> str:
    """The name without regard to letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> str:
    """`stopID`, `stop_id` and `Stop Id` all become `stop id`."""
    if not name.islower():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", fold(name)))


def axis(name: str) -> str:
    """The letter, from u to z, that the name consists of, with or without a unit; or ""."""
    found = _AXIS.fullmatch(fold(name))
    return found[1] if found else ""
