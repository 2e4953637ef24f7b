; Names
(import '(java.time LocalDate) 'java.time.format.DateTimeFormatter [java.time.temporal ChronoUnit]) (LocalDate/of 2024 1 2) ; => 2024-01-02
(ns report (:import (java.time LocalDate))) (.getYear LocalDate/EPOCH) ; => 1970
(import 5) ; !! invalid_form: import
(.between java.time.temporal.ChronoUnit/DAYS java.time.LocalDate/EPOCH (java.time.LocalDate/of 1970 2 1)) ; => 31
(.getValue (DayOfWeek/FRIDAY)) ; => 5
(mapv .getYear (map LocalDate/parse ["2023-01-01" "2024-01-01"])) ; => [2023 2024]
(.. (LocalDate/of 2024 2 28) (plusDays 2) getMonth name) ; => "MARCH"
[(. LocalDate of 2024 1 2) (. LocalDate/EPOCH (plusDays 1)) (. Month MAY) (.getTime (new Date 5))] ; => [2024-01-02 1970-01-02 MAY 5]
(LocalDate/pars "2024-01-01") ; !! unsupported_java_member: Did you mean LocalDate/parse?
(.plusDay LocalDate/EPOCH 1) ; !! unsupported_method: Did you mean .plusDays?
(LocalDat/now) ; !! invalid_form: Did you mean LocalDate?
; Calls
(.plusDays LocalDate/EPOCH (/ 14 2)) ; => 1970-01-08
(.getHour LocalDate/EPOCH) ; !! java_type_error: .getHour is a method of LocalTime, LocalDateTime
(.getYear "2024-01-01") ; !! java_type_error: Parse the text first.
(.plusDays LocalDate/EPOCH nil) ; !! java_type_error: Write (.plusDays LocalDate int).
(.plusDays LocalDate/EPOCH) ; !! arity_error: cannot take 1 argument
(.plusDays LocalDate/MAX 1) ; !! java_domain_error: years 1 to 9999
(Duration/between LocalDate/EPOCH LocalDate/MAX) ; !! java_domain_error: ChronoUnit/DAYS
(ZoneId/of "localtime") ; !! java_domain_error: knows no time zone
[(.equals Month/MAY (Month/of 5)) (.equals 1 1.0) (.toString Month/MAY)] ; => [true false "MAY"]
(vec (iterator-seq (.iterator (.datesUntil (LocalDate/of 2024 1 31) (LocalDate/of 2024 4 1) (Period/ofMonths 1))))) ; => [2024-01-31 2024-02-29 2024-03-31]
(= (LocalDate/now ZoneOffset/UTC) (LocalDate/now (Clock/systemUTC))) ; => true
; Keys and order
(frequencies (map #(.getDayOfWeek (LocalDate/of 2024 1 %)) [7 1 8])) ; => {MONDAY 2 SUNDAY 1}
(contains? #{DayOfWeek/SATURDAY DayOfWeek/SUNDAY} (.getDayOfWeek (LocalDate/of 2024 1 6))) ; => true
(get {[(YearMonth/of 2024 1) :a] 1} [(YearMonth/parse "2024-01") :a]) ; => 1
(sort-by identity :desc [(Year/of 999) (Year/of 2024)]) ; => [2024 999]
(sort [LocalDate/EPOCH Instant/EPOCH]) ; !! type_error: in order
(json/generate-string {(YearMonth/of 2024 1) (Duration/ofMinutes 90)}) ; => "{\"2024-01\":\"PT1H30M\"}"
; Text
(Instant/parse "2024-01-01T08:00:00") ; !! java_domain_error: Use LocalDateTime/parse
(LocalDate/parse "31/12/2024") ; !! java_domain_error: add a DateTimeFormatter
(LocalDate/parse "30/02/2024" (DateTimeFormatter/ofPattern "dd/MM/yyyy")) ; => 2024-02-29
(LocalDate/parse "30/02/2024" (.withResolverStyle (DateTimeFormatter/ofPattern "dd/MM/uuuu") ResolverStyle/STRICT)) ; !! java_domain_error: no such date
(LocalDate/parse "Fri 29 Feb 2024" (DateTimeFormatter/ofPattern "EEE d MMM yyyy")) ; !! java_domain_error: no such date
(DateTimeFormatter/ofPattern "yyyy-MM-ddTHH") ; !! java_domain_error: single quotes
(.format (DateTimeFormatter/ofPattern "yyyy") Instant/EPOCH) ; !! java_domain_error: .atZone
(.format (ZonedDateTime/parse "2024-07-04 09:00 EDT" (DateTimeFormatter/ofPattern "yyyy-MM-dd HH:mm z")) (DateTimeFormatter/ofPattern "VV z")) ; => "America/New_York EDT"
(LocalDate/parse "JAN-2024" (-> (DateTimeFormatterBuilder.) .parseCaseInsensitive (.appendPattern "MMM-yyyy") (.parseDefaulting ChronoField/DAY_OF_MONTH 1) (.toFormatter Locale/US))) ; => 2024-01-01
(let [b (DateTimeFormatterBuilder.)] (.appendPattern b "yyyy") (.toFormatter b)) ; !! java_domain_error: chain them with ->
[#inst "2024-02-29T10:00+01:00" (.toInstant #inst"2024")] ; => [#inst "2024-02-29T09:00:00.000-00:00" 2024-01-01T00:00:00Z]
#inst "yesterday" ; !! java_domain_error: a timestamp
