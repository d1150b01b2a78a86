//! A link is its source, its type and its destination.

pub(super) type Link = [usize; 3];

/// The links of `sorted` from one source and of one type.
pub(super) fn links_from(sorted: &[Link], source: usize, kind: usize) -> &[Link] {
    let rest = &sorted[sorted.partition_point(|link| *link < [source, kind, 0])..];
    &rest[..rest.partition_point(|link| link[..2] == [source, kind])]
}

pub(super) fn ends(links: &mut [Link]) -> impl Iterator<Item = &mut usize> {
    links.iter_mut().flat_map(|[src, _, dst]| [src, dst])
}
