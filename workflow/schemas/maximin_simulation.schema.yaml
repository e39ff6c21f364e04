$schema: https://json-schema.org/draft/2020-12/schema
description: The simulation studies of the maximin talk.
type: object
additionalProperties: false
required: [analysis]
properties:
  analysis:
    const: maximin_simulation
  name:
    description: The name of the output folder under results/.
    type: string
    minLength: 1
    default: maximin
  seed:
    description: Every repetition's seed derives from this one.
    type: integer
    default: 1
  settings:
    description: Which of the talk's settings to run.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      enum: [I-1, I-2, I-3, I-4, I-5, I-6, I-7, I-8, I-9, I-10]
    default: [I-1, I-2, I-3, I-4, I-5, I-6, I-7, I-8, I-9, I-10]
  intervals:
    description: Instability, coverage and length of the normality and the proposed interval.
    type: object
    additionalProperties: false
    default: {}
    properties:
      covariates:
        description: The dimension p.
        type: integer
        minimum: 30
        maximum: 3000
        default: 500
      repetitions: &repetitions
        description: Simulated data sets per setting.
        type: integer
        minimum: 2
        maximum: 100000
        default: 500
      batch: &batch
        description: Repetitions per job. It does not change the results.
        type: integer
        minimum: 1
        default: 50
  resampling:
    description: The comparison with subsampling and the m-out-of-n bootstrap at p = 30.
    type: object
    additionalProperties: false
    default: {}
    properties:
      repetitions: *repetitions
      batch: *batch
      resamples:
        description: Resamples behind each interval.
        type: integer
        minimum: 40
        maximum: 5000
        default: 500
  survival:
    description: SurvMaximin on simulated centres.
    type: object
    additionalProperties: false
    default: {}
    properties:
      centres:
        description: Centres per simulated network.
        type: integer
        minimum: 3
        maximum: 60
        default: 15
      repetitions:
        description: Networks per scenario. Above 0, it needs the `survival` extra.
        type: integer
        minimum: 0
        maximum: 10000
        default: 20
      batch:
        <<: *batch
        default: 10
