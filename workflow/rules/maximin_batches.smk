def batches(part):
    total, size = getattr(study, part).repetitions, getattr(study, part).batch
    spans = [(start + 1, min(start + size, total)) for start in range(0, total, size)]
    return [out(f"work/{part}/{first}-{last}.parquet") for first, last in spans]


def repetitions(wildcards):
    return list(range(int(wildcards.first), int(wildcards.last) + 1))


def batch_minutes(part, each):
    return 5 + each * min(getattr(study, part).batch, getattr(study, part).repetitions)
