$schema: https://json-schema.org/draft/2020-12/schema
description: The yeast study of the maximin talk.
type: object
additionalProperties: false
required: [analysis, files, training, test, plotted]
properties:
  analysis:
    const: yeast
  name:
    description: The name of the output folder under results/.
    type: string
    minLength: 1
    default: yeast
  data:
    type: object
    additionalProperties: false
    default: {}
    properties:
      path:
        description: A folder that holds the three files. Without it, they are downloaded.
        type: string
  files:
    description: Markers by segregants, segregants by media, and the rows of candidate markers.
    type: object
    additionalProperties: false
    required: [genotypes, phenotypes, candidates]
    properties:
      genotypes: &file
        type: object
        additionalProperties: false
        required: [url, checksum]
        properties:
          url:
            description: Where to download the file. Its last part is the file's name.
            type: string
            pattern: ^https?://.+/\w[\w.-]*$
          checksum:
            description: The file's SHA-256, as sha256:HEX.
            type: string
            pattern: ^sha256:[0-9a-f]{64}$
      phenotypes: *file
      candidates: *file
  thinning:
    type: object
    additionalProperties: false
    default: {}
    properties:
      keep:
        description: Positions among the candidates, from 1, that are kept first.
        type: array
        uniqueItems: true
        items: {type: integer, minimum: 1}
        default: []
      correlation:
        description: A candidate is dropped if it is this correlated with a marker already kept.
        type: number
        exclusiveMinimum: 0
        exclusiveMaximum: 1
        default: 0.85
  training: &media
    description: The media of the maximin fit, as the phenotype file names them.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
  test:
    <<: *media
    description: The media that judge whether the maximin effects generalise.
  deltas:
    description: Ridge penalties on the weights. The report leads with the first.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: number, minimum: 0}
    default: [0, 0.2, 0.5]
  false_discovery_rate:
    description: The Benjamini-Hochberg level, within each medium and for the maximin effects.
    type: number
    exclusiveMinimum: 0
    exclusiveMaximum: 1
    default: 0.1
  plotted:
    description: The markers to plot, numbered from 1 among those kept.
    type: array
    minItems: 1
    items: {type: integer, minimum: 1}
