(ns workflow.event
  "Mark the workflow's progress in its trace."
  {:visibility :prompt})

(defn annotate
  "Add an annotation, as in (workflow.event/annotate \"progress\" {:stage \"planning\"}). The trace takes
  no free text: a type or data outside its vocabulary gives an error envelope, and the program goes on."
  [annotation-type data]
  (tool/workflow-annotate {:type annotation-type :data data}))
