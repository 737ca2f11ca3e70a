version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  # The service is `postern.v1.Evaluator`, which reads better than `EvaluatorService`.
  except: [SERVICE_SUFFIX]
breaking:
  use: [FILE]
