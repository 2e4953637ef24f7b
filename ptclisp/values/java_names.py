"""The packages of Java's exceptions, which `str` and `.getName` show."""

_PACKAGES = {
    name: package
    for package, names in {
        "clojure.lang": "ArityException ExceptionInfo",
        "com.fasterxml.jackson.core": "JsonParseException",
        "java.io": "EOFException FileNotFoundException IOException",
        "java.net": "SocketTimeoutException",
        "java.text": "ParseException",
        "java.time": "DateTimeException",
        "java.time.format": "DateTimeParseException",
        "java.time.temporal": "UnsupportedTemporalTypeException",
        "java.time.zone": "ZoneRulesException",
        "java.util": "IllegalFormatException NoSuchElementException",
        "java.util.concurrent": "ExecutionException TimeoutException",
        "java.util.regex": "PatternSyntaxException",
    }.items()
    for name in names.split()
}


def qualified(java_class: str) -> str:
    return f"{_PACKAGES.get(java_class, 'java.lang')}.{java_class}"
