"""The stated limits of requests. Those of a single picture are in `app.imaging`."""

MB = 1 << 20

MAX_FILE_BYTES = 100 * MB  # a file sent to be added, searched for or compared
MAX_BATCH_BYTES = 2048 * MB  # a request to `imports` or `searches`, and one file in a zip
MAX_JSON_BYTES = 16 * MB
MAX_CSV_BYTES = 64 * MB

MAX_BATCH_FILES = 10_000  # parts of one request
MAX_ZIP_FILES = 200_000
MAX_UNZIPPED_BYTES = 20 * MAX_BATCH_BYTES

MAX_NAME_BYTES = 1024
MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 8
MAX_METADATA_VALUES = 2000
MAX_FILTER_KEYS = 32
MAX_FILTER_VALUES = 1000

MAX_RESULTS = 1000  # `limit`
MAX_QUERY_PAGES = 50  # searched, or pairs compared, while a request waits
MAX_PICTURE_SIDE_PX = 4096
MAX_WAITING_JOBS = 1000  # of one key
