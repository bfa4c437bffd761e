name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.check.outputs.version }}
      registry: ${{ steps.check.outputs.registry }}
    steps:
      - uses: actions/checkout@v6
      - id: check
        name: The crates and the chart have the tag's version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --line-regexp --fixed-strings "version = \"$version\"" Cargo.toml
          grep --line-regexp --fixed-strings "version: $version" charts/leasehold/Chart.yaml
          grep --line-regexp --fixed-strings "appVersion: $version" charts/leasehold/Chart.yaml
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  archive:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo xtask archive
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: [version, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
      REGISTRY: ${{ needs.version.outputs.registry }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          path: target/dist
          merge-multiple: true
      - name: Image
        run: |
          docker build --tag "$REGISTRY/leasehold:$VERSION" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$REGISTRY/leasehold:$VERSION"
      - name: Chart, with that image as its default
        run: |
          yq --inplace '.image.repository = strenv(REGISTRY) + "/leasehold"' charts/leasehold/values.yaml
          helm package charts/leasehold --destination target/dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "target/dist/leasehold-$VERSION.tgz" "oci://$REGISTRY/charts"
      - name: Release
        working-directory: target/dist
        run: |
          sha256sum -- leasehold-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
