# conda env create -f environment.yml && conda activate kgwork && pip install --no-deps .
# conda-forge has no neo4j-rust-ext. kgwork works without it, and reads Neo4j more slowly.
name: kgwork
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - anyascii>=0.3.2
  - anywidget>=0.9.13
  - beautifulsoup4>=4.13
  - click>=8.2
  - filelock>=3.13
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.2
  - lxml>=5
  - markdown-it-py>=3
  - msgspec>=0.19
  - neo4j-python-driver>=6.1
  - networkx>=3.3
  - numpy>=1.26
  - pandas>=2.2
  - papermill>=2.6
  - pdfminer.six>=20240706
  - pip
  - pyahocorasick>=2.1
  - pyarrow>=17
  - pystemmer>=2.2
  - python-dateutil>=2.9
  - python-dotenv>=1.0
  - rapidfuzz>=3.9
  - requests>=2.33
  - scipy>=1.13
  - sqlalchemy>=2.0
  - tenacity>=8.2
  - tqdm>=4.66
  - urllib3>=2.2
  - pip:
      - chardet>=7.8,<8
      - dbos>=3.9,<4
      - pyspellchecker>=0.8
      - sentencex>=1.0
