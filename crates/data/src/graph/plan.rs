//! Which part each column of a node table plays.

use embergraph_error::Result;

use crate::{
    Tables,
    columns::{cells::Kind, encoding::Rule, unencoded::Roles},
    rows::{Header, IDS, plain_name},
};

/// Positions of columns.
pub(crate) struct Plan {
    pub id: usize,
    pub label: Option<usize>,
    pub node_type: Option<usize>,
    pub split: Option<usize>,
    pub ignored: Vec<usize>,
    pub kinds: Vec<(usize, Kind)>,
}

impl Plan {
    pub fn new(tables: &Tables, roles: &Roles, header: &Header) -> Result<Self> {
        let optional = |name: Option<&str>| name.map_or(Ok(None), |name| header.find(name));
        let usual_id = IDS.into_iter().find_map(|name| header.find(name).transpose());
        let id = match &roles.id {
            Some(name) => header.column(name)?,
            None => usual_id.transpose()?.unwrap_or(0),
        };
        let mut plan = Self {
            id,
            label: match (&tables.roles.label, &tables.encoding) {
                (Some(name), Some(trained))
                    if trained.roles.label.as_deref().map(plain_name) == Some(plain_name(name)) =>
                {
                    header.find(name)?
                }
                (Some(name), _) => Some(header.column(name)?),
                (None, Some(_)) => optional(roles.label.as_deref())?,
                (None, None) => header.find("label")?.filter(|&column| column != id),
            },
            node_type: header.named(&roles.node_type)?,
            split: optional(roles.split.as_deref())?,
            ignored: tables
                .ignored
                .iter()
                .filter(|name| tables.encoding.is_none() && !header.nested.contains(name))
                .map(|name| header.column(name))
                .collect::<Result<_>>()?,
            kinds: Vec::new(),
        };
        plan.label = plan.label.filter(|label| tables.roles.label.is_some() || !plan.ignored.contains(label));
        let parts = [(Some(id), "id"), (plan.label, "label"), (plan.split, "split"), (plan.node_type, "node type")];
        for (at, (column, part)) in parts.iter().enumerate() {
            if let (Some(column), Some((_, other))) = (column, parts[..at].iter().find(|other| other.0 == *column)) {
                return Err(
                    header.error(format!("column {:?} is both the {other} and the {part}", header.names[*column]))
                );
            }
        }
        let forced: Vec<usize> = tables.categorical.iter().map(|name| header.column(name)).collect::<Result<_>>()?;
        plan.kinds = match &tables.encoding {
            Some(encoding) => {
                let kind = |rule: &Rule| if matches!(rule, Rule::OneHot(_)) { Kind::Categories } else { Kind::Numbers };
                encoding
                    .columns
                    .iter()
                    .map(|(name, rule)| Ok((header.column(name)?, kind(rule))))
                    .collect::<Result<_>>()?
            }
            None => (0..header.names.len())
                .filter(|&column| ![Some(id), plan.label, plan.split].contains(&Some(column)))
                .filter(|column| !plan.ignored.contains(column) && !header.names[*column].is_empty())
                .map(|column| {
                    let is_forced = forced.contains(&column) || plan.node_type == Some(column);
                    (column, if is_forced { Kind::Categories } else { Kind::Unknown })
                })
                .collect(),
        };
        Ok(plan)
    }

    pub fn used(&self) -> Vec<usize> {
        let roles = [Some(self.id), self.label, self.node_type, self.split].into_iter().flatten();
        let mut used = Vec::from_iter(roles.chain(self.kinds.iter().map(|(column, _)| *column)));
        used.sort_unstable();
        used.dedup();
        used
    }
}
