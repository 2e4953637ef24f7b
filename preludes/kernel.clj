(ns kernel
  "Run programs in a named mission. For workflows only."
  {:visibility :prompt})

(defn eval
  "Evaluate a (program ...) form in the mission. Gives a map of :outcome, :continuation_effect and
  :prints, with :value or else :kind, :message, :report and :retryable?. Only a success keeps its
  definitions. :unchecked_failures lists the calls that failed with no look at their envelope, and
  :inherited_failures those behind the earlier definitions and values that the program names.
  :printed_failures lists those that a program which returned may have checked only in a print."
  [mission form]
  (tool/kernel-eval {:mission mission :program form}))

(defn eval-with
  "Like eval, with JSON data that the program reads as data/params."
  [mission form params]
  (tool/kernel-eval {:mission mission :program form :params params}))

(defn eval-source
  "Like eval, for source text such as a model's."
  [mission text]
  (tool/kernel-eval {:mission mission :source text}))

(defn eval-source-with
  "Like eval-source, with JSON data that the program reads as data/params."
  [mission text params]
  (tool/kernel-eval {:mission mission :source text :params params}))

(defn check-source
  "Compile source text for the mission without running it. :outcome is :valid, or :invalid with a
  :diagnostic."
  [mission text]
  (tool/kernel-check-source {:mission mission :source text}))

(defn check-terminal-source
  "Like check-source, and the text must be a single (return ...) or (fail ...) form."
  [mission text]
  (tool/kernel-check-source {:mission mission :source text :terminal true}))

(defn mission-inventory
  "JSON text of the mission's visible exports and capabilities, the types of its data, and its limits."
  [mission]
  (tool/kernel-mission-inventory {:mission mission}))

(defn mission-model-context
  "JSON text of what a model needs in order to write programs for the mission."
  [mission]
  (tool/kernel-mission-model-context {:mission mission}))

(defn language-card
  "What a model needs to know of PTC-Lisp: where it differs from Clojure, and every form and function."
  []
  (tool/kernel-mission-model-context {:language true}))

(defn validate-result
  "Try a value against the application's result contract. Gives :valid?, :enforced? and :errors."
  [value]
  (tool/kernel-result-contract {:value value}))

(defn result-type
  "The application's result contract as a compact type for a prompt, or nil if it has none."
  []
  (tool/kernel-result-contract {:describe true}))
