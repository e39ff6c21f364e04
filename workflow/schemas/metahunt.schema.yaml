$schema: https://json-schema.org/draft/2020-12/schema
description: A multi-site study. docs/study-file.md explains each key.
type: object
additionalProperties: false
required: [name, site, hypotheses]
$defs:
  name: {type: [string, integer], minLength: 1}
  names: {type: array, items: {$ref: "#/$defs/name"}, uniqueItems: true, maxItems: 500}
  value: {type: [string, number, boolean]}
  values:
    type: [string, number, boolean, array]
    items: {$ref: "#/$defs/value"}
  learner:
    description: >
      A learner is a preset's name or a class of sklearn or econml, alone or as
      {name: ..., params: {...}}.
    type: [string, object]
    additionalProperties: false
    required: [name]
    properties:
      name: {type: string}
      params: {type: object}
properties:
  analysis: {const: metahunt}
  name: {$ref: "#/$defs/name"}
  title: {type: string}
  seed: {type: integer, minimum: 0, default: 1}
  alpha:
    description: Intervals aim to cover with probability 1 − alpha.
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
    default: 0.05
  data:
    description: "Name the data file, as in data: {path: pupils.csv}."
    type: object
    additionalProperties: false
    default: {}
    properties:
      path: {type: string}
      url: {type: string}
      checksum: {type: string, pattern: "^(sha256|git-blob):[0-9a-f]+$"}
      missing: {$ref: "#/$defs/values"}
      sheet: {$ref: "#/$defs/name"}
      encoding: {type: string}
      decimal: {enum: [".", ","]}
      case_sensitive_sites: {type: boolean}
      simulate:
        type: object
        additionalProperties: false
        properties:
          sites: {type: integer, minimum: 3, maximum: 5000, default: 36}
          site_size: {type: integer, minimum: 10, maximum: 100000, default: 100}
          hypotheses: {type: integer, minimum: 1, maximum: 1000, default: 3}
    dependentRequired: {url: [checksum]}
  site: {$ref: "#/$defs/name"}
  covariates: {$ref: "#/$defs/names", default: []}
  site_covariates: {$ref: "#/$defs/names", default: []}
  categorical: {$ref: "#/$defs/names", default: []}
  covariate_shift: {type: boolean, default: false}
  columns:
    description: Recoded or new columns, and missing codes for single columns.
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        from: {$ref: "#/$defs/name"}
        missing: {$ref: "#/$defs/values"}
        groups: {type: object, additionalProperties: {$ref: "#/$defs/values"}}
        otherwise: {type: [string, number, "null"]}
        multiply: {type: number}
        add: {type: number}
        where: {type: object, additionalProperties: {$ref: "#/$defs/values"}}
  randomised:
    description: Write true or false. It is the default for every hypothesis.
    type: boolean
  hypotheses:
    description: "Give at least one, as in reading: {treatment: small_class, outcome: score}."
    type: object
    minProperties: 1
    maxProperties: 1000
    additionalProperties:
      type: object
      additionalProperties: false
      required: [outcome]
      dependentRequired: {treated: [treatment], control: [treatment]}
      properties:
        outcome: {$ref: "#/$defs/name"}
        treatment: {$ref: "#/$defs/name"}
        treated: {$ref: "#/$defs/values"}
        control: {$ref: "#/$defs/values"}
        randomised: {type: boolean}
        assignment_probability:
          description: A known probability of treatment, or the column that holds it.
          type: [number, string]
          exclusiveMinimum: 0
          exclusiveMaximum: 1
        benchmark: {enum: [difference, adjusted]}
        not_for_effect: {$ref: "#/$defs/names"}
  tasks:
    type: array
    items: {enum: [causal, prediction]}
    minItems: 1
    uniqueItems: true
    default: [causal, prediction]
  methods:
    type: array
    items: {type: string}
    uniqueItems: true
  targets:
    description: New sites to predict, as a file (path), as names in the data (sites), or both.
    type: object
    additionalProperties: false
    default: {}
    properties:
      path: {type: string}
      sites: {$ref: "#/$defs/names"}
  validation_sites:
    description: The most sites to hold out in turn; a larger study uses a random sample.
    type: integer
    minimum: 3
    default: 100
  grid:
    type: object
    additionalProperties: false
    default: {}
    properties:
      private: {type: boolean, default: false}
      max_points: {type: integer, minimum: 1, maximum: 100000, default: 2000}
  limits:
    type: object
    additionalProperties: false
    default: {}
    properties:
      min_site_size: {type: integer, minimum: 4, default: 20}
      min_arm_size: {type: integer, minimum: 2, default: 5}
      min_leaf_size: {type: integer, minimum: 1, default: 5}
      min_cell_size: {type: integer, minimum: 1, default: 5}
      score_small_sites: {type: boolean, default: false}
  trees:
    type: object
    additionalProperties: false
    default: {}
    properties:
      causal: {type: integer, minimum: 4, maximum: 20000, default: 200}
      prediction: {type: integer, minimum: 4, maximum: 20000, default: 100}
  learners:
    type: object
    additionalProperties: false
    default: {}
    properties:
      causal: {$ref: "#/$defs/learner", default: causal_forest}
      prediction: {$ref: "#/$defs/learner", default: random_forest}
  site_learners:
    type: object
    default: {}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        causal: {$ref: "#/$defs/learner"}
        prediction: {$ref: "#/$defs/learner"}
  n_bases:
    description: The numbers of bases that metahunt_published chooses from.
    type: array
    items: {type: integer, minimum: 1, maximum: 30}
    minItems: 1
    default: [2, 3, 4, 5, 6]
  batches:
    type: object
    additionalProperties: false
    default: {}
    properties:
      sites: {type: integer, minimum: 1, maximum: 1000}
      targets: {type: integer, minimum: 1, maximum: 1000}
      hypotheses_per_job: {type: integer, minimum: 1, default: 8}
  report:
    type: object
    additionalProperties: false
    default: {}
    properties:
      detailed_hypotheses: {type: integer, minimum: 0, default: 3}
      published:
        description: For each task and method, [std_mse, coverage, relative_length].
        type: object
        additionalProperties:
          type: object
          additionalProperties: {type: array, items: {type: number}, minItems: 3, maxItems: 3}
  maximin:
    type: object
    additionalProperties: false
    default: {}
    properties:
      delta:
        description: The ridge penalty is a number from 0, or auto.
        anyOf: [{type: number, minimum: 0}, {const: auto}]
        default: 0
