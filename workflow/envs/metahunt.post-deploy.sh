#!/usr/bin/env bash
set -euo pipefail
python -m pip install "${METAHUNT_SOURCE:?Set METAHUNT_SOURCE to a checkout or wheel of metahunt}"
