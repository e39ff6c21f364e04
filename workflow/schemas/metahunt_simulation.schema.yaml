$schema: https://json-schema.org/draft/2020-12/schema
description: The MetaHunt simulation study.
type: object
additionalProperties: false
required: [name]
properties:
  analysis: {const: metahunt_simulation}
  name: {type: string, minLength: 1}
  seed: {type: integer, minimum: 0, default: 1}
  repetitions: {type: integer, minimum: 2, maximum: 100000, default: 100}
  repetitions_per_job: {type: integer, minimum: 1, default: 10}
  regimes:
    description: Names from metahunt.replication.hunt.regimes. The default is all of them.
    type: array
    items: {type: string}
    minItems: 1
    uniqueItems: true
