# The yeast study of the maximin talk, on the cross of Bloom et al. (2013), Nature 494, 234-237.
# The three files are downloaded. `--data DIR` takes a folder that already holds them.
name: yeast
analysis: yeast
files:
  genotypes:
    url: https://github.com/Arcadia-Science/2025-g-p-atlas/raw/2317fe6b887e7642b176f4fbcdd739145c027ba2/data/yeast_data/orig_data/BYxRM_GenoData.txt.gz
    checksum: sha256:0925daa1f071da707b7b9abefeea9488d57e515a1e6e1d4801bf76d574562204
  phenotypes:
    url: https://github.com/zywang0701/maximin_reproduce/raw/fb7f3afe291338042d7803b172d4f859bf09a414/data/BYxRM_PhenoData.txt
    checksum: sha256:f2147bdabf1c2009e0e5c21584fd74184a267ad306fb6522a51bc81b24497f3b
  candidates:
    url: https://github.com/zywang0701/maximin_reproduce/raw/fb7f3afe291338042d7803b172d4f859bf09a414/data/ReduceInd.txt
    checksum: sha256:d1aca7fc475a9b887f1c895830ebbc4cbe2a9f5951b59e5dd88da50bd5deb96e
thinning: {keep: [652, 3611, 3638], correlation: 0.85}
training: [Ethanol, Lactose, x5-Fluorouracil, Xylose]
test: [Lactate, SDS, Trehalose, x6-Azauracil, YNB, YPD, "YPD:4C"]
deltas: [0, 0.2, 0.5]
false_discovery_rate: 0.1
plotted: [420, 443, 437, 423, 245, 424, 364, 229, 6, 177, 63, 84]
