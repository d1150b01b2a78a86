//! The embeddings of a trained network for links, on data that may have grown.

use std::collections::HashMap;

use burn::{
    module::Module,
    tensor::{Tensor, TensorData},
};
use embergraph_data::{Dataset, EndNames, LinkDataset, LinkLists, Split};
use embergraph_error::{Error, Result};
use embergraph_nn::LinkScorer;
use embergraph_tensor::DynTensor;
use embergraph_train::{ModelInput, rows_of, to_host};

use crate::{
    Network,
    linear::{Linear, all_hops, degrees_of, propagated},
};

/// Past this many values, the embeddings are propagated `SLAB` columns at a time.
const VALUES_AT_ONCE: usize = 1 << 24;
const SLAB: usize = 8;
const LINKS_AT_ONCE: usize = 1 << 14;

impl Network {
    /// `data` is [prepared](Self::prepared). It gets the types and the direction of training.
    pub(crate) fn at_links(&self, data: LinkDataset) -> Result<LinkDataset> {
        let (names, preparation) = (Dataset::Links(data.clone()).relation_names(), &self.config.preparation);
        let mut data = data.with_directed(preparation.directed);
        if self.config.reads_types() || preparation.relation_names.len() > 1 {
            (data.links, data.type_names) = (self.renumbered(&data.links, &names)?, preparation.relation_names.clone());
        }
        Ok(data)
    }

    /// Nothing is held out here, so all links carry messages.
    pub(crate) fn input_of_links(data: &LinkDataset) -> Result<ModelInput> {
        ModelInput::of_links(data, &Split::new((0..data.links.triples().len()).collect(), Vec::new(), Vec::new()))
    }

    /// Each node's row of the table, if it has one.
    fn table_rows(&self, data: &LinkDataset) -> Result<Vec<Option<usize>>> {
        let (preparation, nodes, trained) = (&self.config.preparation, data.num_nodes()?, self.config.sizes.nodes);
        if preparation.node_names == data.node_names && preparation.node_types == data.node_types && nodes == trained {
            return Ok((0..nodes).map(Some).collect());
        }
        if preparation.node_names.is_empty() && nodes != trained {
            let needed = "the graph of training, since only their numbers tell its nodes";
            return Err(Error::unsuited("the data", format!("a graph of {nodes} nodes, and not {trained}"), needed));
        }
        let (then, now) = (
            EndNames::trained(&preparation.node_names, &preparation.node_types, &preparation.encoding),
            data.end_names(),
        );
        let has_types = preparation.node_types.len() > 1 && data.node_types.len() > 1;
        let known: HashMap<_, usize> = (0..trained).map(|row| (then.key(row, has_types), row)).collect();
        let rows = Vec::from_iter((0..nodes).map(|node| known.get(&now.key(node, has_types)).copied()));
        // A few new nodes are told from their neighbours. With many, and no features, it is another graph.
        match rows.iter().position(Option::is_none) {
            Some(new) if self.config.sizes.features == 0 && 2 * rows.iter().flatten().count() < nodes => {
                let expected =
                    "for most nodes one of the training graph, since the model has embeddings and no features";
                Err(Error::unsuited("a node", format!("{:?}", now.full(new)), expected))
            }
            _ => Ok(rows),
        }
    }

    /// Each node's row in the table or, counted on from its end, in the second result. That is for the nodes that were not
    /// trained: the mean of what their trained neighbours point to, and without any [`Linear::unlinked`].
    fn with_new_rows(&self, linear: &Linear, data: &LinkDataset) -> Result<(Vec<usize>, Vec<f32>)> {
        let (table, is_trained) = (&linear.table.val(), linear.trained_rows()?);
        let ([trained, width], mut next) = (table.dims(), is_trained.len()..);
        let own = |row: Option<usize>| row.filter(|&row| is_trained[row]).or_else(|| next.next());
        let rows = Vec::from_iter(self.table_rows(data)?.into_iter().filter_map(own));
        let is_new = |node: usize| rows[node] >= trained;
        let mut links =
            data.with_reverses(&Vec::from_iter(data.links.triples().filter(|link| is_new(link[0]) != is_new(link[2]))));
        links.retain(|link| is_new(link[2]));
        let (mut sums, mut counts) = (vec![0.0; (next.start - trained) * width], vec![0.0f32; next.start - trained]);
        links.iter().for_each(|link| counts[rows[link[2]] - trained] += 1.0);
        let (usual, destinations) = (to_host(linear.unlinked.val()), data.two_sets().map_or(0..0, |[_, nodes]| nodes));
        for node in (0..rows.len()).filter(|&node| is_new(node) && counts[rows[node] - trained] == 0.0) {
            let side = usize::from(destinations.contains(&node));
            sums[(rows[node] - trained) * width..][..width].copy_from_slice(&usual[side * width..][..width]);
        }
        for part in links.chunks(LINKS_AT_ONCE) {
            let (sources, types) = (
                rows_of(table, part.iter().map(|link| rows[link[0]]))?,
                Vec::from_iter(part.iter().map(|link| link[1])),
            );
            let queries =
                self.scorer.as_ref().expect("it is for links").queries(sources, &types, data.num_relations())?;
            for (new, query) in part.iter().map(|link| rows[link[2]] - trained).zip(to_host(queries).chunks(width)) {
                sums[new * width..].iter_mut().zip(query).for_each(|(sum, value)| *sum += value / counts[new]);
            }
        }
        Ok((rows, sums))
    }

    /// Each node's own row, one after another. Where those are the rows of `linear`, they stay where they are.
    fn own_rows(&self, linear: Linear, data: &LinkDataset) -> Result<Vec<f32>> {
        let ((rows, new), [trained, width]) = (self.with_new_rows(&linear, data)?, linear.table.dims());
        let table = to_host(linear.table.into_value());
        if rows.iter().copied().eq(0..trained) {
            return Ok(table);
        }
        let row =
            |&row: &usize| row.checked_sub(trained).map_or_else(|| &table[row * width..], |row| &new[row * width..]);
        let mut values = Vec::with_capacity(rows.len() * width);
        rows.iter().map(row).for_each(|row| values.extend_from_slice(&row[..width]));
        Ok(values)
    }

    /// What [`Linear::on_all`] gives, in little more memory than the table takes. `data` is [at links](Self::at_links).
    pub(crate) fn into_linear_embeddings(self, data: &LinkDataset) -> Result<Tensor<2>> {
        let (device, config, mut network) = (self.device(), self.config.clone(), self.valid());
        drop(self);
        let linear = network.linear.take().expect("it is linear");
        // A network finds its device by a parameter.
        network.linear = Some(Linear { table: linear.unlinked.clone(), ..linear.clone() });
        let (features, mut values) = (linear.features.clone(), network.own_rows(linear, data)?);
        let input = network.whole_input(network.with_checked_weights(Self::input_of_links(data)?)?)?.reused();
        let (shape @ [nodes, width], degrees) = ([data.num_nodes()?, config.design.hidden], degrees_of(&input)?);
        if let Some(linear) = features {
            values
                .iter_mut()
                .zip(to_host(linear.forward_input(input.node_input()?)?))
                .for_each(|(own, more)| *own += more);
        }
        let tensor = |values: Vec<f32>, shape: [usize; 2]| {
            DynTensor::from_data(TensorData::new(values, shape), &device)?.typed()
        };
        if nodes * width <= VALUES_AT_ONCE {
            return Linear::last(propagated(tensor(values, shape)?, all_hops(&input, &config))?, &degrees, &config);
        }
        for columns in (0..width).step_by(SLAB).map(|start| start..width.min(start + SLAB)) {
            let first = values.chunks(width).flat_map(|row| &row[columns.clone()]).copied().collect();
            let sums = to_host(propagated(tensor(first, [nodes, columns.len()])?, all_hops(&input, &config))?);
            values
                .chunks_mut(width)
                .zip(sums.chunks(columns.len()))
                .for_each(|(row, own)| row[columns.clone()].copy_from_slice(own));
        }
        for (rows, degrees) in values.chunks_mut(LINKS_AT_ONCE * width).zip(degrees.chunks(LINKS_AT_ONCE)) {
            rows.copy_from_slice(&to_host(Linear::last(
                tensor(rows.to_vec(), [degrees.len(), width])?,
                degrees,
                &config,
            )?));
        }
        tensor(values, shape)
    }
}
