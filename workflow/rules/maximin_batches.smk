def batches(stage, part):
    spans = [
        (start + 1, min(start + part.batch, part.repetitions))
        for start in range(0, part.repetitions, part.batch)
    ]
    return [f"{stage}/{first}-{last}.pickle" for first, last in spans]


def repetitions(wildcards):
    return list(range(int(wildcards.first), int(wildcards.last) + 1))


def batch_minutes(part, each):
    return 5 + each * min(part.batch, part.repetitions)
