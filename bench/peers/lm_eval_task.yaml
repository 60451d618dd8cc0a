# The same job in lm-evaluation-harness.
task: arithmetic_bench
dataset_path: json
dataset_kwargs:
  data_files:
    test: operations.jsonl
test_split: test
output_type: generate_until
doc_to_text: operation
doc_to_target: "{{result}}"
generation_kwargs:
  until: []
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
