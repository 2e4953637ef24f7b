(ns trains "What a submission may call." {:visibility :prompt})

(defn late?
  "Whether a train arrived more than five minutes behind time."
  {:signature "(train :map) -> :bool"}
  [train]
  (> (:delay train) 5))
