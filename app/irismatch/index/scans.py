"""FAISS's FastScan, which compares a few queries with every code."""

import faiss

from irismatch.recognition.sketches import CODE_BITS, Codes

# FAISS's notation for four groups of two queries in each pass. Its default, threes, is a seventh slower.
_QUERY_GROUPS = 0x2222


def scanned_index(quantizer: faiss.ProductQuantizer) -> faiss.IndexPQFastScan:
    index = faiss.IndexPQFastScan(quantizer.d, quantizer.M, CODE_BITS, faiss.METRIC_INNER_PRODUCT)
    index.pq, index.is_trained, index.qbs = quantizer, True, _QUERY_GROUPS
    return index


def add_codes(index: faiss.IndexPQFastScan, codes: Codes) -> None:
    """FastScan takes ready codes only by way of a plain index."""
    plain = faiss.IndexPQ(index.d, index.M, CODE_BITS, index.metric_type)
    plain.pq, plain.is_trained = index.pq, True
    plain.add_sa_codes(codes)
    index.merge_from(faiss.IndexPQFastScan(plain, index.bbs))
